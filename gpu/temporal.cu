// Frames combined cell by cell: one kernel adds a frame to the state and makes the result. Each
// asks for all of its memory before it uses any.
#include <cmath>

#include "gpu/launch.cuh"
#include "gpu/temporal/frames.cuh"
#include "gpu/walk/value.cuh"

namespace cm {
namespace {

using namespace temporal;

constexpr int few = 4;

// Where the state is no wider than the cells, a thread takes more of narrow ones.
template <typename Bits>
constexpr int many = sizeof(Bits) <= 2 ? 8 : few;

__device__ double root_if_asked(const Plan &plan, double variance) {
  return plan.job.operation == CM_TEMPORAL_STDDEV ? sqrt(variance) : variance;
}

template <typename Bits, typename Sum, bool squares>
__device__ __forceinline__ void add_integers(const Plan &plan) {
  constexpr bool wide = sizeof(Sum) == 8;
  Group<few> group(plan);
  if (group.first >= plan.pitch)
    return;
  void *array = wide ? static_cast<void *>(plan.wide_sums) : plan.narrow_sums;
  bool continues = plan.job.history.frames > 0, widens = wide && !plan.was_wide;
  auto sums = group.load<Sum>(array, continues && !widens);
  if (widens) {
    auto narrow = group.load<int32_t>(plan.narrow_sums, true);
    sums = sums.of([&](int i) { return narrow[i]; });
  }
  auto square_sums = group.load<uint64_t>(plan.square_sums, squares && continues);
  Exchange<Bits, few> cells(plan, group);
  cells.keep(plan, group, cells.entering);

  using Value = std::conditional_t<sizeof(Bits) < 4, int32_t, int64_t>;
  auto value = [&](Bits bits) {
    return static_cast<Value>(cm_whole_of_bits(&plan, sizeof bits, bits));
  };
  auto change = [&](int i) { return value(cells.entering[i]) - value(cells.leaving[i]); };
  sums = sums.of([&](int i) { return sums[i] + change(i); });
  group.store(array, sums);
  if constexpr (squares) {
    square_sums = square_sums.of([&](int i) {
      return square_sums[i] +
             int64_t{change(i)} * (value(cells.entering[i]) + value(cells.leaving[i]));
    });
    group.store(plan.square_sums, square_sums);
  }
  if (plan.job.to.data == nullptr)
    return;
  if (!squares && plan.whole)
    return write_wholes(plan, group, cells.empty(plan), [&](int i) { return sums[i]; });
  write_reals(plan, group, [&](int i) -> double {
    uint32_t count = cells.counted(plan, i);
    if constexpr (squares) {
      double spread =
          wide ? cm_wide_spread(sums[i], square_sums[i], count)
               : static_cast<double>(square_sums[i] * count - int64_t{sums[i]} * sums[i]);
      return root_if_asked(plan, cm_variance_of(spread, count, plan.job.ddof));
    } else {
      auto sum = static_cast<double>(sums[i]);
      return count == 0 ? NAN : plan.job.operation == CM_TEMPORAL_MEAN ? sum / count : sum;
    }
  });
}

template <typename Bits, bool squares>
__device__ __forceinline__ void add_moments(const Plan &plan) {
  Group<few> group(plan);
  if (group.first >= plan.pitch)
    return;
  const CmMomentKind kind = {squares, plan.ring != nullptr,
                             sizeof(Bits) == 8 && cm_has_rest(plan.job.from.type)};
  CmMoments moments[few];
#pragma unroll
  for (int part = 0; part < CM_MOMENT_PARTS; part++) {
    auto parts = group.load<double>(plan.reals + part * plan.pitch,
                                    plan.job.history.frames > 0 && cm_moment_is_kept(kind, part));
    group.for_each([&](int i) { moments[i].parts[part] = parts[i]; });
  }
  Exchange<Bits, few> cells(plan, group);
  cells.keep(plan, group, cells.entering);
  group.for_each([&](int i) {
    CmNumber entering = cells.entering_number(plan, i);
    if (kind.slides)
      cm_moments_add(&moments[i], kind, cells.leaving_number(plan, i), -1);
    cm_moments_enter(&moments[i], kind, entering, cells.counted(plan, i));
    if (kind.slides && cm_moments_are_stale(&moments[i], kind, cells.counted(plan, i)))
      moments[i] = cm_moments_of_window(&plan, kind, group.first + i, entering);
  });
#pragma unroll
  for (int part = 0; part < CM_MOMENT_PARTS; part++) {
    if (cm_moment_is_kept(kind, part))
      group.store(plan.reals + part * plan.pitch,
                  Pack<double, few>::of([&](int i) { return moments[i].parts[part]; }));
  }
  if (plan.job.to.data == nullptr)
    return;
  if (!squares && sizeof(Bits) == 8 && plan.whole)
    return write_wholes(plan, group, cells.empty(plan),
                        [&](int i) { return cm_moments_whole_sum(&moments[i]); });
  write_reals(plan, group, [&](int i) -> double {
    double count = cells.counted(plan, i);
    if (squares)
      return root_if_asked(
          plan, cm_variance_of(cm_moments_spread(&moments[i], count), count, plan.job.ddof));
    if (plan.job.operation == CM_TEMPORAL_MEAN)
      return cm_moments_mean(&moments[i], count);
    return count == 0 ? NAN : moments[i].parts[CM_MOMENT_SUM + CM_HIGH];
  });
}

template <typename Bits, bool slides>
__device__ __forceinline__ void raise_keys(const Plan &plan) {
  constexpr int count = many<Bits>;
  using Keys = Pack<Bits, count>;
  using Order = Keying<Bits, count>;
  Group<count> group(plan);
  if (group.first >= plan.pitch)
    return;
  const CmKeyBlocks &blocks = plan.blocks;
  auto load_if_sliding = [&](const void *keys) {
    return group.template load<Bits>(keys, slides && keys != nullptr);
  };
  Keys latest = group.template load<Bits>(blocks.latest, blocks.extends);
  Keys middle = load_if_sliding(blocks.middle), oldest = load_if_sliding(blocks.oldest);
  Keys raised = load_if_sliding(blocks.raised), raised_to = load_if_sliding(blocks.raised_to);
  Exchange<Bits, count> cells(plan, group, false);

  Keys keys;
  if (plan.job.from.data != nullptr)
    keys = Order::keys(plan.order, cells.entering);
  if (cells.invalid != 0)
    keys = Keys::of([&](int i) { return cells.invalid >> i & 1 ? 0 : keys[i]; });
  latest = Order::greater(latest, keys);
  group.store(blocks.latest, latest);
  if constexpr (slides) {
    group.store(plan.ring + plan.slot * plan.pitch * sizeof(Bits), keys);
    if (blocks.raised != nullptr)
      group.store(blocks.raised, Order::greater(raised, raised_to));
    latest = Order::greater(latest, Order::greater(middle, oldest));
  }
  if (plan.job.to.data == nullptr)
    return;

  unsigned empty = cells.empty(plan);
  auto results = Order::cells(plan.order, latest);
  if (plan.job.to.type == plan.job.from.type && empty == 0)
    return group.write(plan, results);
  if (sizeof(Bits) == 8 && plan.whole)
    return write_wholes(plan, group, empty,
                        [&](int i) { return cm_whole_of_bits(&plan, sizeof(Bits), results[i]); });
  write_reals(plan, group, [&](int i) -> double {
    return empty >> i & 1 ? NAN : cm_number_of_bits(&plan, sizeof(Bits), results[i]).value;
  });
}

template <typename Bits>
__device__ __forceinline__ void subtract_previous(const Plan &plan) {
  Group<few> group(plan);
  if (group.first >= plan.pitch)
    return;
  Exchange<Bits, few> cells(plan, group);
  cells.keep(plan, group, cells.entering);
  if (plan.job.to.data == nullptr)
    return;
  if (sizeof(Bits) == 8 && plan.whole)
    return write_wholes(plan, group, cells.invalid | cells.marked, [&](int i) {
      return cm_whole_of_bits(&plan, sizeof(Bits), cells.entering[i]) -
             cm_whole_of_bits(&plan, sizeof(Bits), cells.leaving[i]);
    });
  write_reals(plan, group, [&](int i) {
    return cm_number_difference(cells.entering_number(plan, i), cells.leaving_number(plan, i),
                                sizeof(Bits) == 8 && cm_has_rest(plan.job.from.type));
  });
}

template <typename Bits>
__device__ __forceinline__ void follow_background(const Plan &plan) {
  Group<few> group(plan);
  if (group.first >= plan.pitch)
    return;
  bool continues = plan.job.history.frames > 0;
  auto backgrounds = group.load<double>(plan.reals, continues);
  Exchange<Bits, few> cells(plan, group, false);
  double results[few];
  group.store(plan.reals, backgrounds.of([&](int i) {
    double background = continues ? backgrounds[i] : NAN;
    results[i] =
        cm_background_step(&background, cells.entering_number(plan, i).value, plan.job.alpha);
    return background;
  }));
  if (plan.job.to.data != nullptr)
    write_reals(plan, group, [&](int i) { return results[i]; });
}

template <auto body>
Kernel<Plan> kernel_of(const Plan &plan) {
  return shareable_in_order<body, threads>(plan.job.state);
}

template <typename Bits, bool squares>
Kernel<Plan> adding_kernel(const Plan &plan) {
  if constexpr (sizeof(Bits) <= 2) {
    if (plan.method == CM_BY_INTEGERS)
      return plan.is_wide ? kernel_of<add_integers<Bits, int64_t, squares>>(plan)
                          : kernel_of<add_integers<Bits, int32_t, squares>>(plan);
  } else if constexpr (sizeof(Bits) == 4 && !squares) {
    if (plan.method == CM_BY_INTEGERS)
      return kernel_of<add_integers<Bits, int64_t, false>>(plan);
  }
  if constexpr (sizeof(Bits) > 1)
    return kernel_of<add_moments<Bits, squares>>(plan);
  else
    return {};
}

template <typename Bits>
void launch_as(Lane &lane, Plan plan) {
  auto key_of_bound = [&](CmValue bound, double zero) {
    return key_of(plan.order, static_cast<Bits>(bits_of_bound(plan.job.from.type, bound, zero)));
  };
  plan.valid_min = key_of_bound(plan.job.valid.low, -0.0);
  plan.valid_max = key_of_bound(plan.job.valid.high, 0.0);
  Kernel<Plan> kernel =
      plan.squares ? adding_kernel<Bits, true>(plan) : adding_kernel<Bits, false>(plan);
  if (plan.method == CM_BY_KEYS)
    kernel = plan.ring != nullptr ? kernel_of<raise_keys<Bits, true>>(plan)
                                  : kernel_of<raise_keys<Bits, false>>(plan);
  else if (plan.method == CM_BY_DIFFERENCE)
    kernel = kernel_of<subtract_previous<Bits>>(plan);
  else if (plan.method == CM_BY_BACKGROUND)
    kernel = kernel_of<follow_background<Bits>>(plan);
  int64_t count = plan.method == CM_BY_KEYS ? many<Bits> : few;
  launch(lane, kernel, {divide_up(plan.pitch, threads * count), threads}, plan);
}

bool is_flat(const CmView &view) {
  return view.data == nullptr ||
         (cm_view_is_packed(&view) && reinterpret_cast<uintptr_t>(view.data) % sizeof(uint4) == 0);
}

// A map's reports need only the size of its output.
CmMapJob as_map(const CmTemporalJob &job) {
  CmMapJob map = {};
  map.to = job.to;
  return map;
}

void launch_temporal(Lane &lane, CmTemporalJob &job) {
  Plan plan = {};
  static_cast<CmTemporalPlan &>(plan) = cm_temporal_plan(&job);
  plan.reads_flat = is_flat(job.from);
  plan.writes_flat = is_flat(job.to);
  // Each frame begins where the last one ended, whose state is still in the cache. In a shared
  // launch, though, a block must keep its cells.
  plan.backwards = !lane.is_member && job.history.frames % 2 != 0;
  if (cm_temporal_may_report(&job))
    plan.report = lane.state<map::Reports>().begin(lane, as_map(job));
  int size = cm_type_size(job.from.type);
  auto *launch_typed = size == 1   ? launch_as<uint8_t>
                       : size == 2 ? launch_as<uint16_t>
                       : size == 4 ? launch_as<uint32_t>
                                   : launch_as<uint64_t>;
  launch_typed(lane, plan);
  if (cm_temporal_may_report(&job))
    lane.state<map::Reports>().end(lane, as_map(job));
}

void collect_temporal(Lane &lane, CmTemporalJob &job) {
  job.invalid = cm_temporal_may_report(&job) ? lane.state<map::Reports>().collect(lane, as_map(job))
                                             : nullptr;
}

} // namespace

const CmKernel temporal_kernel = {entry<CmTemporalJob, launch_temporal>,
                                  entry<CmTemporalJob, collect_temporal>};

} // namespace cm

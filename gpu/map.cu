// Element-wise arithmetic. The steps and the output's type are branches that every thread takes
// alike, once for all of its cells. Only the input's type is a template parameter, and whether
// cells are checked, since that takes registers which other jobs need for their speed.
#include <algorithm>

#include "caps/ops/arithmetic.h"
#include "gpu/block.cuh"
#include "gpu/cell.cuh"
#include "gpu/launch.cuh"
#include "gpu/map/share.cuh"

namespace cm {
namespace {

using namespace map;

constexpr int threads = 256;

// `real(i, Tag<T>)` gives a cell as a float type T, and `whole(i, Tag<T>)` as the output's integer
// type, whose bits an unsigned T holds.
template <typename S, typename Real, typename Whole>
__device__ void store_converted(const S &share, const CmView &to, Real real, Whole whole) {
  if (to.type == CM_FLOAT64)
    return share.template store<double>(to, [&](int i) { return real(i, Tag<double>{}); });
  if (to.type == CM_FLOAT32)
    return share.template store<float>(to, [&](int i) { return real(i, Tag<float>{}); });
  if (to.type == CM_FLOAT16)
    return share.template store<__half>(
        to, [&](int i) { return __double2half(real(i, Tag<double>{})); });
  auto store_whole = [&](auto tag) {
    share.template store<typename decltype(tag)::Type>(to, [&](int i) { return whole(i, tag); });
  };
  switch (cm_type_size(to.type)) {
  case 1:
    return store_whole(Tag<uint8_t>{});
  case 2:
    return store_whole(Tag<uint16_t>{});
  case 4:
    return store_whole(Tag<uint32_t>{});
  default:
    return store_whole(Tag<uint64_t>{});
  }
}

// Narrow cells leave little time for each, and there the hardware's own saturation does.
template <typename Bits>
__device__ Bits round_to(const Plan &plan, double x) {
  if constexpr (sizeof(Bits) > 2)
    return cm_round_saturated(x, plan.least, plan.greatest);
  else
    return isnan(x) ? 0
                    : min(max(__double2int_rn(x), static_cast<int>(plan.least)),
                          static_cast<int>(plan.greatest));
}

// Calls `apply(i, cell)` with the cells of a correction frame, if there is one.
template <typename S, typename Apply>
__device__ void correct(const S &share, const CmView &frame, Apply apply) {
  auto apply_as = [&](auto tag) {
    typename decltype(tag)::Type cells[S::cells];
    share.load(frame, cells);
    S::for_each([&](int i) { apply(i, cells[i]); });
  };
  if (frame.data != nullptr)
    frame.type == CM_FLOAT32 ? apply_as(Tag<float>{}) : apply_as(Tag<double>{});
}

__device__ __noinline__ double mod_far(double x, double p) {
  return cm_mod_far(x, p);
}

template <typename T>
__device__ bool is_outside(const CmRange &range, T cell) {
  if constexpr (is_float<T>)
    return !(static_cast<double>(cell) >= range.low.f && static_cast<double>(cell) <= range.high.f);
  else
    return cell < static_cast<T>(range.low.u) || cell > static_cast<T>(range.high.u);
}

template <typename T, typename S, bool checks>
__global__ void __launch_bounds__(threads) map_real(const Plan plan) {
  S share(plan);
  if (share.empty())
    return;
  T cells[S::cells];
  double x[S::cells];
  share.load(plan.from, cells);
  if (plan.dark.data == nullptr)
    S::for_each([&](int i) { x[i] = static_cast<double>(cells[i]); });
  // Converting only here leaves the frame's loads in flight beside those of the dark frame.
  correct(share, plan.dark,
          [&](int i, double dark) { x[i] = static_cast<double>(cells[i]) - dark; });
  if (checks && plan.has_valid)
    S::for_each([&](int i) { x[i] = is_outside(plan.valid, cells[i]) ? NAN : x[i]; });
  correct(share, plan.gain, [&](int i, double gain) { x[i] = CM_PRODUCT(x[i], gain); });
  if (plan.has_scale)
    S::for_each([&](int i) { x[i] = CM_PRODUCT(x[i], plan.scale); });
  if (plan.has_offset)
    S::for_each([&](int i) { x[i] += plan.offset; });
  if (plan.modulus_kind == CM_MODULUS_REAL)
    S::for_each([&](int i) {
      x[i] = cm_mod_is_near(x[i], plan.reciprocal)
                 ? cm_mod_near(x[i], plan.modulus, plan.reciprocal)
                 : mod_far(x[i], plan.modulus);
    });
  if (checks && plan.report.words != nullptr)
    share.report(plan, [&](int i) { return !isfinite(x[i]); });
  if (plan.clamps)
    S::for_each([&](int i) { x[i] = cm_clamp_finite(x[i], plan.min, plan.max); });
  store_converted(
      share, plan.to,
      [&](int i, auto tag) { return static_cast<typename decltype(tag)::Type>(x[i]); },
      [&](int i, auto tag) { return round_to<typename decltype(tag)::Type>(plan, x[i]); });
}

// Clamps and converts integers that have been widened to `Wide`. `invalid` has a bit for each.
template <typename S, typename Wide>
__device__ void finish_whole(const Plan &plan, const S &share, const Wide (&x)[S::cells],
                             unsigned invalid) {
  auto saturated = [&](int i, auto) -> uint64_t {
    if constexpr (std::is_signed_v<Wide>) {
      if (x[i] < 0)
        return max(x[i], plan.least);
    }
    return min(static_cast<uint64_t>(x[i]), plan.greatest);
  };
  auto real = [&](int i, auto tag) { return static_cast<typename decltype(tag)::Type>(x[i]); };
  if (!plan.clamps && invalid == 0)
    return store_converted(share, plan.to, real, saturated);

  auto clamped = [&](int i, auto inside, auto min, auto max) {
    auto raised = x[i] < plan.bounds.first ? min : inside;
    return x[i] > plan.bounds.last ? max : raised;
  };
  store_converted(
      share, plan.to,
      [&](int i, auto tag) {
        using Real = typename decltype(tag)::Type;
        return invalid >> i & 1 ? static_cast<Real>(NAN)
                                : clamped(i, real(i, tag), static_cast<Real>(plan.min),
                                          static_cast<Real>(plan.max));
      },
      [&](int i, auto tag) {
        return invalid >> i & 1 ? 0 : clamped(i, saturated(i, tag), plan.whole_min, plan.whole_max);
      });
}

template <typename T, typename S, bool checks>
__global__ void __launch_bounds__(threads) map_whole(const Plan plan) {
  S share(plan);
  if (share.empty())
    return;
  T cells[S::cells];
  share.load(plan.from, cells);
  unsigned invalid = 0;
  if constexpr (checks) {
    S::for_each(
        [&](int i) { invalid |= static_cast<unsigned>(is_outside(plan.valid, cells[i])) << i; });
    if (plan.report.words != nullptr)
      share.report(plan, [&](int i) { return (invalid >> i & 1) != 0; });
  }
  if (plan.modulus_kind == CM_MODULUS_WHOLE) {
    uint64_t x[S::cells];
    S::for_each([&](int i) {
      x[i] = std::is_signed_v<T>
                 ? cm_mod_signed(cells[i], plan.whole_modulus, plan.whole_reciprocal)
                 : cm_mod_unsigned(cells[i], plan.whole_modulus, plan.whole_reciprocal);
    });
    finish_whole(plan, share, x, invalid);
  } else {
    std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t> x[S::cells];
    S::for_each([&](int i) { x[i] = cells[i]; });
    finish_whole(plan, share, x, invalid);
  }
}

template <typename Visit>
void for_each_view(Plan &plan, Visit visit) {
  for (CmView *view : {&plan.from, &plan.to, &plan.dark, &plan.gain}) {
    if (view->data != nullptr)
      visit(*view);
  }
}

// Makes one long row of a frame without gaps, so that its shape does not matter.
void join_rows(Plan &plan) {
  bool gapless = true;
  for_each_view(plan, [&](CmView &view) { gapless &= view.stride == view.width * view.step; });
  if (gapless) {
    plan.from.width *= plan.from.height;
    plan.from.height = 1;
  }
}

bool allows_groups(Plan &plan, int group) {
  bool allows = true;
  for_each_view(plan, [&](CmView &view) {
    uintptr_t rows = reinterpret_cast<uintptr_t>(view.data) | (plan.from.height > 1) * view.stride;
    allows &= view.step == cm_type_size(view.type) && rows % std::min(16, group * view.step) == 0;
  });
  return allows;
}

// Runs the plan on `width` of its columns from `x`.
template <typename T, typename S>
void launch_columns(Lane &lane, Plan plan, int64_t x, int64_t width) {
  if (width == 0)
    return;
  for_each_view(plan,
                [&](CmView &view) { view.data = static_cast<char *>(view.data) + x * view.step; });
  plan.from.width = width;
  plan.first_column = x;
  dim3 block = block_for_rows(threads, divide_up(width, S::cells));
  plan.blocks_across = divide_up(width, int64_t{block.x} * S::cells);
  int64_t blocks = plan.blocks_across * divide_up(plan.from.height, block.y);
  bool checks = plan.has_valid || plan.report.words != nullptr;
  auto kernel = checks ? map_real<T, S, true> : map_real<T, S, false>;
  if constexpr (!is_float<T>) {
    if (cm_map_is_whole(&plan))
      kernel = plan.has_valid ? map_whole<T, S, true> : map_whole<T, S, false>;
  }
  launch(lane, kernel, {blocks, block}, plan);
}

Plan plan_for(const CmMapJob &job) {
  Plan plan = {};
  static_cast<CmMapJob &>(plan) = job;
  if (job.modulus_kind == CM_MODULUS_REAL)
    plan.reciprocal = 1 / job.modulus;
  if (job.modulus_kind == CM_MODULUS_WHOLE)
    plan.whole_reciprocal = cm_whole_reciprocal(job.whole_modulus);
  plan.clamps = job.min > -INFINITY || job.max < INFINITY;
  plan.bounds = cm_whole_bounds(&job);
  plan.least = cm_type_least(job.to.type).i;
  plan.greatest = cm_type_greatest(job.to.type).u;
  plan.whole_min = cm_round_saturated(job.min, plan.least, plan.greatest);
  plan.whole_max = cm_round_saturated(job.max, plan.least, plan.greatest);
  join_rows(plan);
  return plan;
}

void launch_map(Lane &lane, CmMapJob &job) {
  Plan plan = plan_for(job);
  if (cm_map_may_report(&job))
    plan.report = lane.state<Reports>().begin(lane, job);
  with_type(job.from.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    using Grouped = std::conditional_t<sizeof(T) == 8, Share<2, 4>, Share<4, 8>>;
    int64_t width = plan.from.width;
    int64_t grouped = allows_groups(plan, Grouped::group) ? width - width % Grouped::group : 0;
    launch_columns<T, Grouped>(lane, plan, 0, grouped);
    launch_columns<T, Share<1, 4>>(lane, plan, grouped, width - grouped);
  });
  if (job.mask.data != nullptr) {
    auto kernel = job.to.type == CM_FLOAT64   ? apply_mask<double>
                  : job.to.type == CM_FLOAT32 ? apply_mask<float>
                                              : apply_mask<__half>;
    launch(lane, kernel, {divide_up(job.mask.width * job.mask.height, threads), threads}, job.mask,
           job.to);
  }
}

void collect_map(Lane &lane, CmMapJob &job) {
  job.invalid = cm_map_may_report(&job) ? lane.state<Reports>().collect(lane, job) : nullptr;
}

} // namespace

const CmKernel map_kernel = {entry<CmMapJob, launch_map>, entry<CmMapJob, collect_map>};

} // namespace cm

// Element-wise arithmetic: lays a job out for the kernel that suits its types.
#include <algorithm>

#include "gpu/map/kernels.cuh"

namespace cm {
namespace {

using namespace map;

// The rows that one launch takes, so that its cells can be counted in 31 bits.
struct Band {
  int64_t top, height;
};

char *first_row(const CmView &view, Band band) {
  return static_cast<char *>(view.data) + band.top * view.stride;
}

int64_t gap_of(const CmView &view, Band band) {
  return band.height > 1 ? view.stride - view.width * view.step : 0;
}

// The low bits that are set in the address of any line.
unsigned alignment_of(const char *data, int64_t stride) {
  return static_cast<unsigned>(reinterpret_cast<uintptr_t>(data) | stride);
}

Lines lines_of(const CmView &to, Band band, int group) {
  bool joined = gap_of(to, band) == 0;
  Lines lines = {};
  lines.data = first_row(to, band);
  lines.stride = joined ? 0 : to.stride;
  lines.count = joined ? 1 : band.height;
  lines.cells = joined ? to.width * band.height : to.width;
  lines.log2_cell_size = __builtin_ctz(to.step);
  bool aligned = alignment_of(lines.data, lines.stride) % (group * to.step) == 0;
  lines.groups = Divisor(divide_up(int64_t{lines.cells} + (aligned ? 0 : group - 1), group));
  lines.width = Divisor(to.width);
  return lines;
}

Source source_of(const CmView &view, Band band, const Lines &to, int group) {
  if (view.data == nullptr)
    return {};
  Source source = {first_row(view, band), gap_of(view, band), view.step, view.type, false};
  bool joined = source.gap == 0 && to.count == 1;
  bool groups_begin_rows = alignment_of(to.data, to.stride) % (group << to.log2_cell_size) == 0 &&
                           (joined || to.count > 1 || view.width % group == 0);
  source.in_groups =
      groups_begin_rows && view.step == cm_type_size(view.type) &&
      alignment_of(source.data, joined ? 0 : view.stride) % std::min(16, group * view.step) == 0;
  return source;
}

Ends ends_of(const CmMapJob &job, Band band, int group, Report report) {
  Ends ends = {};
  ends.to = lines_of(job.to, band, group);
  ends.from = source_of(job.from, band, ends.to, group);
  ends.to_type = job.to.type;
  ends.from_shift = job.from.shift;
  ends.from_swapped = job.from.swapped;
  ends.to_swapped = job.to.swapped;
  ends.has_valid = job.has_valid;
  ends.valid = job.valid;
  ends.clamps = job.min > -INFINITY || job.max < INFINITY;
  ends.min = job.min;
  ends.max = job.max;
  ends.report = report;
  ends.first_cell = band.top * job.to.width;
  return ends;
}

template <typename S>
Grid grid_of(const Lines &lines) {
  return {divide_up(int64_t{lines.count} * lines.groups.value(), threads * S::cells / S::group),
          threads};
}

template <typename S, auto kernel, int blocks>
void launch_real(Lane &lane, const CmMapJob &job, Band band, Report report) {
  Ends ends = ends_of(job, band, S::group, report);
  RealSteps steps = {};
  steps.corrections[0] = source_of(job.dark, band, ends.to, S::group);
  steps.corrections[1] = source_of(job.gain, band, ends.to, S::group);
  steps.has_scale = job.has_scale;
  steps.scale = job.scale;
  steps.has_offset = job.has_offset;
  steps.offset = job.offset;
  steps.has_modulus = job.modulus_kind != CM_MODULUS_NONE;
  if (steps.has_modulus) {
    steps.modulus =
        job.modulus_kind == CM_MODULUS_REAL ? job.modulus : static_cast<double>(job.whole_modulus);
    steps.reciprocal = 1 / steps.modulus;
  }
  launch(lane, Start::early, shareable<kernel, threads, blocks>(), grid_of<S>(ends.to), ends,
         steps);
}

void launch_whole(Lane &lane, const CmMapJob &job, Band band, Report report) {
  using S = Share<2, 4>;
  Ends ends = ends_of(job, band, S::group, report);
  WholeSteps steps = {};
  if (job.modulus_kind == CM_MODULUS_WHOLE) {
    steps.modulus = job.whole_modulus;
    steps.reciprocal = cm_whole_reciprocal(job.whole_modulus);
  }
  steps.bounds = cm_whole_bounds(&job);
  steps.least = cm_type_least(job.to.type).i;
  steps.greatest = cm_type_greatest(job.to.type).u;
  steps.min = cm_round_saturated(job.min, steps.least, steps.greatest);
  steps.max = cm_round_saturated(job.max, steps.least, steps.greatest);
  launch(lane, Start::early, shareable<map_whole<S>, threads>(), grid_of<S>(ends.to), ends, steps);
}

template <typename S, int blocks>
constexpr auto launch_doubles = launch_real<S, map_real<S>, blocks>;

template <typename S>
constexpr auto launch_bytes = launch_real<S, map_bytes<S>, 4>;

auto choose_launch(const CmMapJob &job, bool reports) {
  int from_size = cm_type_size(job.from.type), widest = std::max(from_size, job.to.step);
  // Doubles give the same for integers that they hold, and a modulus that they hold.
  bool long_modulus = job.modulus_kind == CM_MODULUS_WHOLE && job.whole_modulus > uint64_t{1} << 53;
  if (cm_map_is_whole(&job) && (from_size == 8 || long_modulus))
    return launch_whole;
  if (widest == 8)
    return launch_doubles<Share<2, 4>, 6>;
  // Most long groups would jut out of such rows.
  bool has_short_lines = job.to.width < 64 && gap_of(job.to, {0, job.to.height}) != 0;
  if (widest == 1 && !reports)
    return has_short_lines ? launch_bytes<Share<4, 16>> : launch_bytes<Share<16, 32>>;
  if (widest == 4 || has_short_lines || job.dark.data != nullptr || job.gain.data != nullptr ||
      job.modulus_kind != CM_MODULUS_NONE)
    return launch_doubles<Share<4, 8>, 5>;
  return launch_doubles<Share<8, 16>, 4>;
}

void launch_map(Lane &lane, CmMapJob &job) {
  Reports *reports = cm_map_may_report(&job) ? &lane.state<Reports>() : nullptr;
  Report report = reports != nullptr ? reports->begin(lane, job) : Report{};
  auto launch_band = choose_launch(job, reports != nullptr);
  int64_t rows = divide_up(1 << 30, job.to.width);
  for (int64_t top = 0; top < job.to.height; top += rows)
    launch_band(lane, job, {top, std::min(rows, job.to.height - top)}, report);
  if (reports != nullptr)
    reports->end(lane, job);
  if (job.mask.data != nullptr) {
    auto kernel = job.to.type == CM_FLOAT64   ? shareable<apply_mask<double>, threads>()
                  : job.to.type == CM_FLOAT32 ? shareable<apply_mask<float>, threads>()
                                              : shareable<apply_mask<__half>, threads>();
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

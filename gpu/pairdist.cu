// Chooses the kernel of a pair-distance job, and sizes its grid. Which block takes which pairs
// depends only on the job and the device, so a sum has the same bits on every run.
#include <algorithm>
#include <map>
#include <tuple>

#include "gpu/launch.cuh"
#include "gpu/pairdist/double.cuh"
#include "gpu/pairdist/matrices.cuh"
#include "gpu/pairdist/tiled.cuh"

namespace cm {
namespace {

class Pairdist : public State {
public:
  void launch(Lane &lane, const CmPairdistJob &job) {
    if (job.distances)
      launch_matrices(lane, job);
    else if (!suits_tiles(job))
      launch_double(lane, job);
    else if (are_both(job, CM_FLOAT32))
      launch_tiled<float>(lane, job.view, job.reference);
    else if (are_both(job, CM_FLOAT64))
      launch_tiled<double>(lane, job.view, job.reference);
    else
      launch_widened(lane, job);
  }

  const CmPairdistTotals &totals() { return *totals_.reserve<CmPairdistTotals>(1); }

private:
  // Cutoffs and a box need exact roots: rounding would change which pairs count.
  static bool suits_tiles(const CmPairdistJob &job) {
    return job.view.width <= 3 && job.lower_cutoff < 0 && job.upper_cutoff == INFINITY &&
           !job.periodic && !job.reference_periodic;
  }

  static bool are_both(const CmPairdistJob &job, CmType type) {
    return job.view.type == type && job.reference.type == type;
  }

  // How many blocks of a kernel the device holds at once.
  int64_t capacity(Lane &lane, const Entries &kernel) {
    int &blocks = resident_[kernel.alone];
    if (blocks == 0) {
      ContextScope scope(lane.device);
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.alone, pair_threads, 0),
            "size a grid");
    }
    return int64_t{blocks} * lane.gpu().multiprocessors;
  }

  // Launches as many resident blocks as share `pieces` of work evenly.
  template <typename AnyKernel, typename... Values>
  void share_out(Lane &lane, const AnyKernel &kernel, int64_t pieces, const Values &...values) {
    pieces = std::max<int64_t>(pieces, 1);
    int64_t blocks = divide_up(pieces, divide_up(pieces, capacity(lane, kernel)));
    if (arrived_ == nullptr)
      arrived_ = reserve_zeroed<unsigned>(lane, counter_, 1);
    Meeting meeting = {tallies_.reserve<Tally>(blocks), arrived_,
                       totals_.reserve<CmPairdistTotals>(1)};
    cm::launch(lane, kernel, {blocks, pair_threads}, values..., meeting);
  }

  // Narrows the tiles of a small set until the device is full.
  template <typename AnyKernel, typename Points>
  void share_out_tiles(Lane &lane, const AnyKernel &kernel, const Points &points,
                       Triangle triangle) {
    while (triangle.columns > double_run && triangle.tiles() < capacity(lane, kernel) / 2)
      triangle.columns /= 2;
    share_out(lane, kernel, triangle.tiles(), points, triangle);
  }

  template <typename Real>
  void launch_tiled(Lane &lane, const CmView &view, const CmView &reference) {
    constexpr int resident = sizeof(Real) == 4 ? 5 : 3; // with registers for many pairs at once
    Triangle triangle{static_cast<unsigned>(view.height), tile_rows, tile_columns};
    if (view.width == 3)
      share_out_tiles(lane, shareable<compare_tiled_points<Real, 3>, pair_threads, resident>(),
                      TiledPoints<Real, 3>{view, reference}, triangle);
    else
      share_out_tiles(lane, shareable<compare_tiled_points<Real, 2>, pair_threads>(),
                      TiledPoints<Real, 2>{view, reference}, triangle);
  }

  // Of the frame, and of the reference.
  std::pair<Axes, Axes> split(Lane &lane, const CmPairdistJob &job) {
    int64_t pitch = divide_up(job.view.height, double_run) * double_run;
    int64_t cells = pitch * job.view.width;
    double *now = axes_.reserve<double>(2 * cells), *then = now + cells;
    Grid grid = {divide_up(cells, pair_threads), pair_threads};
    grid.rows = 2;
    cm::launch(lane, shareable<split_axes, pair_threads>(), grid, job.view, job.reference, now,
               then, pitch);
    return {{now, pitch, job.periodic}, {then, pitch, job.reference_periodic}};
  }

  void launch_widened(Lane &lane, const CmPairdistJob &job) {
    auto view_of = [&](const Axes &axes) {
      CmView view = cm_view_packed(axes.cells, CM_FLOAT64, job.view.width, job.view.height);
      view.stride = sizeof(double);
      view.step = static_cast<int>(axes.pitch * view.stride);
      return view;
    };
    auto [now, then] = split(lane, job);
    launch_tiled<double>(lane, view_of(now), view_of(then));
  }

  void launch_double(Lane &lane, const CmPairdistJob &job) {
    DoublePoints points = {};
    std::tie(points.now, points.then) = split(lane, job);
    points.dimensions = static_cast<int>(job.view.width);
    points.cutoffs = {job.lower_cutoff, job.upper_cutoff};
    for (int k = 0; k < points.dimensions && (job.periodic || job.reference_periodic); k++) {
      points.box[k] = job.box[k];
      points.box_reciprocals[k] = 1 / job.box[k];
    }
    share_out_tiles(lane, shareable<compare_double_points, pair_threads>(), points,
                    {static_cast<unsigned>(job.view.height), pair_threads, pair_threads});
  }

  void launch_matrices(Lane &lane, const CmPairdistJob &job) {
    auto are = [&](CmType now, CmType then) {
      return job.view.type == now && job.reference.type == then && cm_view_is_plain(&job.view) &&
             cm_view_is_plain(&job.reference);
    };
    auto kernel =
        are(CM_FLOAT32, CM_FLOAT32)   ? shareable<compare_matrices<float, float>, pair_threads>()
        : are(CM_FLOAT32, CM_FLOAT64) ? shareable<compare_matrices<float, double>, pair_threads>()
        : are(CM_FLOAT64, CM_FLOAT64)
            ? shareable<compare_matrices<double, double>, pair_threads>()
            : shareable<compare_matrices<AnyType, AnyType>, pair_threads>();
    share_out(lane, kernel, job.view.width / 2, job.view, job.reference,
              Cutoffs{job.lower_cutoff, job.upper_cutoff});
  }

  Scratch tallies_, counter_, axes_, totals_{CM_MEMORY_PINNED};
  unsigned *arrived_ = nullptr;
  std::map<const void *, int> resident_;
};

void launch_comparison(Lane &lane, CmPairdistJob &job) {
  lane.state<Pairdist>().launch(lane, job);
}

void collect(Lane &lane, CmPairdistJob &job) {
  job.totals = lane.state<Pairdist>().totals();
}

} // namespace

const CmKernel pairdist_kernel = {entry<CmPairdistJob, launch_comparison>,
                                  entry<CmPairdistJob, collect>};

} // namespace cm

// Chooses the kernel of a pair-distance job, and sizes its grid. Which block takes which pairs
// depends only on the job and the device, so a sum has the same bits on every run.
#include <algorithm>
#include <map>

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
    else if (!suits_float(job))
      launch_double(lane, job);
    else if (job.view.width == 3)
      launch_float<3>(lane, job);
    else
      launch_float<2>(lane, job);
  }

  const CmPairdistTotals &totals() { return *totals_.reserve<CmPairdistTotals>(1); }

private:
  // Cutoffs and a box need double: rounding would change which pairs count.
  static bool suits_float(const CmPairdistJob &job) {
    return job.view.type == CM_FLOAT32 && job.reference.type == CM_FLOAT32 && job.view.width <= 3 &&
           job.lower_cutoff < 0 && job.upper_cutoff == INFINITY && !job.periodic &&
           !job.reference_periodic;
  }

  // How many blocks of a kernel the device holds at once.
  template <typename Kernel>
  int64_t capacity(Lane &lane, Kernel kernel) {
    int &blocks = resident_[reinterpret_cast<const void *>(kernel)];
    if (blocks == 0)
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, pair_threads, 0),
            "size a grid");
    return int64_t{blocks} * lane.gpu().multiprocessors;
  }

  // Launches as many resident blocks as share `pieces` of work evenly.
  template <typename Kernel, typename... Arguments>
  void share_out(Lane &lane, Kernel kernel, int64_t pieces, const Arguments &...arguments) {
    pieces = std::max<int64_t>(pieces, 1);
    int64_t blocks = divide_up(pieces, divide_up(pieces, capacity(lane, kernel)));
    if (arrived_ == nullptr)
      arrived_ = reserve_zeroed<unsigned>(lane, counter_, 1);
    Meeting meeting = {tallies_.reserve<Tally>(blocks), arrived_,
                       totals_.reserve<CmPairdistTotals>(1)};
    cm::launch(lane, kernel, {blocks, pair_threads}, arguments..., meeting);
  }

  // Narrows the tiles of a small set until the device is full.
  template <typename Kernel, typename Points>
  void share_out_tiles(Lane &lane, Kernel kernel, const Points &points, Triangle triangle) {
    while (triangle.columns > double_run && triangle.tiles() < capacity(lane, kernel) / 2)
      triangle.columns /= 2;
    share_out(lane, kernel, triangle.tiles(), points, triangle);
  }

  template <int dimensions>
  void launch_float(Lane &lane, const CmPairdistJob &job) {
    share_out_tiles(lane, compare_float_points<dimensions>,
                    FloatPoints<dimensions>{job.view, job.reference},
                    {static_cast<unsigned>(job.view.height), float_tile_rows, float_tile_columns});
  }

  void launch_double(Lane &lane, const CmPairdistJob &job) {
    int64_t pitch = divide_up(job.view.height, double_run) * double_run;
    int64_t cells = pitch * job.view.width;
    double *now = axes_.reserve<double>(2 * cells), *then = now + cells;
    Grid grid = {divide_up(cells, pair_threads), pair_threads};
    grid.rows = 2;
    cm::launch(lane, split_axes, grid, job.view, job.reference, now, then, pitch);

    DoublePoints points = {};
    points.now = {now, pitch, job.periodic};
    points.then = {then, pitch, job.reference_periodic};
    points.dimensions = static_cast<int>(job.view.width);
    points.cutoffs = {job.lower_cutoff, job.upper_cutoff};
    for (int k = 0; k < points.dimensions && (job.periodic || job.reference_periodic); k++) {
      points.box[k] = job.box[k];
      points.box_reciprocals[k] = 1 / job.box[k];
    }
    share_out_tiles(lane, compare_double_points, points,
                    {static_cast<unsigned>(job.view.height), pair_threads, pair_threads});
  }

  void launch_matrices(Lane &lane, const CmPairdistJob &job) {
    auto are = [&](CmType now, CmType then) {
      return job.view.type == now && job.reference.type == then && cm_view_is_plain(&job.view) &&
             cm_view_is_plain(&job.reference);
    };
    auto kernel = are(CM_FLOAT32, CM_FLOAT32)   ? compare_matrices<float, float>
                  : are(CM_FLOAT32, CM_FLOAT64) ? compare_matrices<float, double>
                  : are(CM_FLOAT64, CM_FLOAT64) ? compare_matrices<double, double>
                                                : compare_matrices<AnyType, AnyType>;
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

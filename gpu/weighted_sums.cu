// A block holds a run of the frame's cells in registers, and streams that run of every weight image
// past them. A second kernel adds the blocks' sums up, in a fixed order.
#include <algorithm>

#include "gpu/walk/tile.cuh"
#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {
namespace {

constexpr int threads = 256, warps = threads / warp_lanes;
constexpr int group = CM_WEIGHTS_GROUP, groups = 4; // of a thread
constexpr int block_cells = threads * groups * group;
constexpr int most_images = 32; // of a block

struct Products {
  Source source;
  CmRegion kept;
  CmView weights;
  int images;       // of each row of blocks
  double *partials; // images by blocks
};

// The first cell of one of the thread's groups.
__device__ unsigned first_cell(int index) {
  return blockIdx.x * block_cells + (index * threads + threadIdx.x) * group;
}

// A cell that does not count is 0.
template <typename T>
__device__ void load_frame(const Products &job, double (&values)[groups][group]) {
  const CmView &view = job.source.view;
  auto width = static_cast<unsigned>(view.width), height = static_cast<unsigned>(view.height);
  Bounds<Number<T>> valid(job.source.valid);
  T cells[groups][group];
  bool counts[groups][group];
#pragma unroll
  for (int index = 0; index < groups; index++) {
    unsigned y = first_cell(index) / width, x = first_cell(index) - y * width;
#pragma unroll
    for (int i = 0; i < group; i++) {
      unsigned row = min(y, height - 1);
      cells[index][i] = load_cell<T>(view, x, row);
      counts[index][i] = y < height && (job.kept.form != CM_REGION_BITMAP ||
                                        cm_region_has(&job.kept, job.source.words, x, row));
      y += x + 1 == width ? 1 : 0;
      x = x + 1 == width ? 0 : x + 1;
    }
  }
#pragma unroll
  for (int index = 0; index < groups; index++)
#pragma unroll
    for (int i = 0; i < group; i++) {
      auto number = static_cast<Number<T>>(cells[index][i]);
      values[index][i] = counts[index][i] && valid.hold(number) ? static_cast<double>(number) : 0;
    }
}

// A thread's share of one image. It is read once, so it need not stay in the cache.
template <typename W>
struct Share {
  static constexpr int vectors = group * sizeof(W) / vector_bytes;
  uint4 words[groups][vectors];

  // A group past the end reads the last one again, and meets values of 0.
  __device__ Share(const CmView &weights, int64_t image) {
    const char *row = static_cast<const char *>(weights.data) + image * weights.stride;
#pragma unroll
    for (int index = 0; index < groups; index++) {
      unsigned cell = min(first_cell(index), static_cast<unsigned>(weights.width) - group);
#pragma unroll
      for (int i = 0; i < vectors; i++)
        words[index][i] = __ldcs(reinterpret_cast<const uint4 *>(row + cell * sizeof(W)) + i);
    }
  }

  __device__ double times(const double (&values)[groups][group]) const {
    W weights[groups][group];
    memcpy(weights, words, sizeof weights);
    double sums[2] = {};
#pragma unroll
    for (int index = 0; index < groups; index++)
#pragma unroll
      for (int i = 0; i < group; i++)
        sums[i % 2] = fma(static_cast<double>(weights[index][i]), values[index][i], sums[i % 2]);
    return sums[0] + sums[1];
  }
};

template <typename W>
__device__ __forceinline__ void multiply(const Products &job) {
  __shared__ double of_warps[warps][most_images];
  admit_successor();
  int64_t first = int64_t{blockIdx.y} * job.images;
  int images = static_cast<int>(min(int64_t{job.images}, job.weights.height - first));
  Share<W> share(job.weights, first);
  double values[groups][group];
  with_cell_type(job.source.view.type,
                 [&](auto tag) { load_frame<typename decltype(tag)::Type>(job, values); });
  for (int image = 0; image < images; image++) {
    Share<W> next = image + 1 < images ? Share<W>(job.weights, first + image + 1) : share;
    double sum = warp_sum(share.times(values));
    if (lane_index() == 0)
      of_warps[warp_index()][image] = sum;
    share = next;
  }
  __syncthreads();
  if (static_cast<int>(threadIdx.x) < images) {
    double sum = 0;
    for (const auto &of_warp : of_warps)
      sum += of_warp[threadIdx.x];
    job.partials[(first + threadIdx.x) * gridDim.x + blockIdx.x] = sum;
  }
}

// A block for each image.
__device__ __forceinline__ void add_partials(const double *partials, int count, double *sums) {
  __shared__ double of_warps[warps];
  await_predecessor();
  double sum = 0;
#pragma unroll 8
  for (int i = static_cast<int>(threadIdx.x); i < count; i += threads)
    sum += __ldcg(&partials[int64_t{blockIdx.x} * count + i]);
  sum = warp_sum(sum);
  if (lane_index() == 0)
    of_warps[warp_index()] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < warps; warp++)
      sum += of_warps[warp];
    sums[blockIdx.x] = sum;
  }
}

struct Weighing : State {
  Scratch partials, sums{CM_MEMORY_PINNED};
};

void launch_sums(Lane &lane, CmWeightedSumsJob &job) {
  Weighing &kept = lane.state<Weighing>();
  int64_t images = job.weights.height, blocks = divide_up(job.weights.width, block_cells);
  // A small frame fills the device only where its images are shared out, or with other frames.
  int64_t wanted = lane.is_member ? 16 : 3 * int64_t{lane.gpu().multiprocessors};
  int64_t rows = divide_up(wanted, blocks);
  int64_t each = std::min<int64_t>(divide_up(images, rows), most_images);
  Products products{
      lane.state<StoreCopy>().source(lane, job.view, *job.regions, job.valid_min, job.valid_max),
      job.regions->store->kept, job.weights, static_cast<int>(each),
      kept.partials.reserve<double>(images * blocks)};
  double *sums = kept.sums.reserve<double>(images);
  launch(lane,
         job.weights.type == CM_FLOAT32 ? shareable<multiply<float>, threads, 3>()
                                        : shareable<multiply<double>, threads, 2>(),
         {blocks, threads, 0, static_cast<unsigned>(divide_up(images, each))}, products);
  launch(lane, Start::early, shareable<add_partials, threads>(), {images, threads},
         products.partials, static_cast<int>(blocks), sums);
}

void collect_sums(Lane &lane, CmWeightedSumsJob &job) {
  std::copy_n(lane.state<Weighing>().sums.reserve<double>(job.weights.height), job.weights.height,
              job.sums);
}

} // namespace

const CmKernel weighted_sums_kernel = {entry<CmWeightedSumsJob, launch_sums>,
                                       entry<CmWeightedSumsJob, collect_sums>};

} // namespace cm

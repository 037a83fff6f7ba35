// Encoded frames: a warp for each block of LZ4, and a thread for each eight packed pixels.
#include "gpu/cell.cuh"
#include "gpu/decode/lz4.cuh"
#include "gpu/decode/unpack.cuh"
#include "gpu/decode/unshuffle.cuh"
#include "gpu/launch.cuh"

namespace cm {
namespace {

__device__ lz4::Range<const uint8_t> block_of(const CmDecodeJob &job) {
  uint32_t start = job.starts[blockIdx.x] + CM_BLOCK_LENGTH_SIZE;
  return lz4::range_in(job.from, start, job.starts[blockIdx.x + 1] - start);
}

// Its tokens are read one after another, so they must not each wait for the device's memory. A
// short block is first copied to shared memory, and a long one brought into the cache.
__device__ __forceinline__ bool fetch_and_decode(const lz4::Range<const uint8_t> &in,
                                                 const lz4::Range<uint8_t> &out) {
  constexpr uint32_t line = 128, per_lane = 4;
  __shared__ uint4 staged[per_lane * lz4::lanes];
  if (in.end > sizeof staged) {
    for (uint32_t at = threadIdx.x * line; at < in.end; at += lz4::lanes * line)
      prefetch(in.base + at);
    return lz4::decode(in, out);
  }
  uint4 vectors[per_lane] = {};
#pragma unroll
  for (uint32_t i = 0; i < per_lane; i++) {
    uint32_t at = i * lz4::lanes + threadIdx.x;
    if (16 * at < in.end)
      vectors[i] = reinterpret_cast<const uint4 *>(in.base)[at];
  }
#pragma unroll
  for (uint32_t i = 0; i < per_lane; i++)
    staged[i * lz4::lanes + threadIdx.x] = vectors[i];
  __syncwarp();
  return lz4::decode({reinterpret_cast<const uint8_t *>(staged), in.begin, in.end}, out);
}

__device__ __forceinline__ void plain_kernel(const CmDecodeJob &job) {
  auto size = static_cast<uint32_t>(cm_block_decoded_size(&job, blockIdx.x));
  auto in = block_of(job);
  auto out = lz4::range_in(job.to, blockIdx.x * job.block_size, size);
  if (in.end - in.begin == size)
    lz4::copy(out.base, out.begin, in.base, in.begin, size);
  else if (!fetch_and_decode(in, out))
    *job.damaged = 1;
}

// One more warp copies the cells that follow the blocks.
template <int cell_size, bool in_shared>
__device__ __forceinline__ void shuffled_kernel(const CmDecodeJob &job) {
  extern __shared__ uint4 shared[];
  if (blockIdx.x == job.n_blocks) {
    for (int64_t i = job.starts[job.n_blocks] + threadIdx.x; i < job.size; i += lz4::lanes)
      job.to[cm_decoded_size(&job.coding) - job.size + i] = job.from[i];
    return;
  }
  int64_t at = blockIdx.x * job.block_size;
  auto size = static_cast<uint32_t>(cm_block_decoded_size(&job, blockIdx.x));
  auto planes = in_shared ? lz4::range_in(reinterpret_cast<uint8_t *>(shared), 0, size)
                          : lz4::range_in(job.planes, at, size);
  if (fetch_and_decode(block_of(job), planes))
    unshuffle<cell_size>(planes.base + planes.begin, size, job.to + at);
  else
    *job.damaged = 1;
}

template <int cell_size>
void launch_shuffled(Lane &lane, const CmDecodeJob &job) {
  Grid grid{job.n_blocks + 1, lz4::lanes};
  if (cm_decode_planes_size(&job) > 0)
    return launch(lane, shareable<shuffled_kernel<cell_size, false>, lz4::lanes>(), grid, job);
  grid.shared_bytes = static_cast<int>(job.block_size);
  launch(lane, shareable<shuffled_kernel<cell_size, true>, lz4::lanes>(), grid, job);
}

void launch_decode(Lane &lane, const CmDecodeJob &job) {
  const CmCoding &coding = job.coding;
  if (cm_encoding_is_packed(coding.encoding))
    unpack::launch_for(lane, job);
  else if (coding.encoding == CM_ENCODING_LZ4)
    launch(lane, shareable<plain_kernel, lz4::lanes>(), {job.n_blocks, lz4::lanes}, job);
  else if (coding.cell_size == 1)
    launch_shuffled<1>(lane, job);
  else if (coding.cell_size == 2)
    launch_shuffled<2>(lane, job);
  else if (coding.cell_size == 4)
    launch_shuffled<4>(lane, job);
  else
    launch_shuffled<8>(lane, job);
}

} // namespace

const CmKernel decode_kernel = {entry<const CmDecodeJob, launch_decode>, nullptr};

} // namespace cm

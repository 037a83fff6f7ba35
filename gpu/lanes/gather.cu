#include "gpu/lanes/gather.cuh"

#include <algorithm>

#include "gpu/lanes/allocations.cuh"

namespace cm {
namespace {

constexpr int threads = 256, at_once = 4, block_bytes = threads * at_once * sizeof(uint4);
constexpr int most_runs = 128, most_blocks = 128;

struct Run {
  char *to;
  const char *from;
  size_t bytes;
};

struct Runs {
  Run each[most_runs];
};

// Returns the bytes that whole units cover.
template <typename Unit>
__device__ unsigned move_units(const Run &run) {
  auto count = static_cast<unsigned>(run.bytes / sizeof(Unit));
  for (unsigned first = blockIdx.x * threads * at_once + threadIdx.x; first < count;
       first += gridDim.x * threads * at_once) {
    Unit units[at_once] = {};
#pragma unroll
    for (unsigned i = 0; i < at_once; i++)
      if (run.from != nullptr && first + i * threads < count)
        units[i] = reinterpret_cast<const Unit *>(run.from)[first + i * threads];
#pragma unroll
    for (unsigned i = 0; i < at_once; i++)
      if (first + i * threads < count)
        reinterpret_cast<Unit *>(run.to)[first + i * threads] = units[i];
  }
  return count * sizeof(Unit);
}

__host__ __device__ bool is_aligned(const Run &run, size_t unit) {
  return (reinterpret_cast<uintptr_t>(run.to) | reinterpret_cast<uintptr_t>(run.from)) % unit == 0;
}

// A row of blocks for each run.
__global__ void __launch_bounds__(threads) move_runs(const __grid_constant__ Runs runs) {
  const Run &run = runs.each[blockIdx.y];
  unsigned moved = is_aligned(run, sizeof(uint4))      ? move_units<uint4>(run)
                   : is_aligned(run, sizeof(uint32_t)) ? move_units<uint32_t>(run)
                                                       : move_units<char>(run);
  unsigned rest = moved + threadIdx.x;
  if (blockIdx.x == 0 && rest < run.bytes)
    run.to[rest] = run.from != nullptr ? run.from[rest] : char{0};
}

bool suits_kernel(const Allocations &allocations, const Run &run) {
  size_t most_bytes = is_aligned(run, sizeof(uint32_t)) ? 2 << 20 : 32 << 10;
  return run.bytes <= most_bytes && allocations.reach(run.to, run.bytes) &&
         (run.from == nullptr || allocations.reach(run.from, run.bytes));
}

void launch_runs(const Stream &stream, const Run *first, unsigned count) {
  Runs runs;
  size_t longest = 1;
  for (unsigned i = 0; i < count; i++) {
    runs.each[i] = first[i];
    longest = std::max(longest, first[i].bytes);
  }
  auto blocks = std::min<int64_t>((longest + block_bytes - 1) / block_bytes, most_blocks / count);
  stream.launch({{reinterpret_cast<const void *>(move_runs)},
                 {blocks, threads, 0, count},
                 Start::in_turn,
                 sizeof runs},
                &runs);
}

} // namespace

void gather(const CmDevice *device, const Stream &stream, const std::vector<CmCopy> &copies) {
  std::vector<Run> runs;
  std::vector<const CmCopy *> others;
  runs.reserve(copies.size());
  {
    Allocations allocations(device);
    for (const CmCopy &copy : copies) {
      Run run = {static_cast<char *>(copy.to), static_cast<const char *>(copy.from),
                 copy.bytes * copy.rows};
      if (is_one_run(copy) && suits_kernel(allocations, run))
        runs.push_back(run);
      else
        others.push_back(&copy);
    }
  }
  for (const CmCopy *copy : others)
    copy->from != nullptr ? stream.copy(*copy) : stream.clear(copy->to, copy->bytes);
  for (size_t done = 0; done < runs.size(); done += most_runs)
    launch_runs(stream, &runs[done], std::min<size_t>(runs.size() - done, most_runs));
}

} // namespace cm

#include "gpu/lanes/gather.cuh"

#include <algorithm>

#include "gpu/lanes/allocations.cuh"
#include "gpu/launch.cuh"

namespace cm {
namespace {

constexpr int threads = 256, at_once = 4, block_bytes = threads * at_once * sizeof(uint4);
constexpr int most_runs = 128, most_blocks = 128;

struct Run {
  char *to;
  const char *from;
  size_t bytes;
};

template <int room>
struct Runs {
  Run each[room];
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

// A row of blocks for each run. Few blocks fill the link, and leave the device to other streams.
template <int room>
__global__ void __launch_bounds__(threads) move_runs(const __grid_constant__ Runs<room> runs) {
  const Run &run = runs.each[blockIdx.y];
  admit_successor();
  unsigned moved = is_aligned(run, sizeof(uint4))      ? move_units<uint4>(run)
                   : is_aligned(run, sizeof(uint32_t)) ? move_units<uint32_t>(run)
                                                       : move_units<char>(run);
  unsigned rest = moved + threadIdx.x;
  if (blockIdx.x == 0 && rest < run.bytes)
    run.to[rest] = run.from != nullptr ? run.from[rest] : char{0};
}

// Room for many runs makes a launch a microsecond longer.
template <int room>
void launch_runs(const Stream &stream, const Run *first, unsigned count) {
  Runs<room> runs;
  size_t longest = 1;
  for (unsigned i = 0; i < count; i++) {
    runs.each[i] = first[i];
    longest = std::max(longest, first[i].bytes);
  }
  auto blocks = std::min<int64_t>((longest + block_bytes - 1) / block_bytes, most_blocks / count);
  stream.launch({{reinterpret_cast<const void *>(move_runs<room>)},
                 {blocks, threads, 0, count},
                 Start::in_turn,
                 sizeof runs},
                &runs);
}

#if CUDART_VERSION >= 13000
// The copy engines then take many long runs in one call. Unlike a kernel, they go at nearly the
// link's rate in both directions at once.
constexpr size_t most_kernel_bytes = (256 << 10) - 1;

void copy_runs(const Stream &stream, const std::vector<Run> &runs) {
  std::vector<void *> to;
  std::vector<const void *> from;
  std::vector<size_t> sizes;
  for (const Run &run : runs) {
    to.push_back(run.to);
    from.push_back(run.from);
    sizes.push_back(run.bytes);
  }
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  size_t first = 0;
  check(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), runs.size(), &attributes, &first,
                             1, stream.handle()),
        "copy frames");
}
#else
constexpr size_t most_kernel_bytes = 2 << 20;

void copy_runs(const Stream &stream, const std::vector<Run> &runs) {
  for (const Run &run : runs)
    stream.copy({run.to, run.from, run.bytes, 1, 0, 0});
}
#endif

void send_alone(const Stream &stream, const CmCopy &copy) {
  copy.from != nullptr ? stream.copy(copy) : stream.clear(copy.to, copy.bytes);
}

struct Sorted {
  std::vector<Run> for_kernel, for_engines;
  std::vector<CmCopy> alone;
};

Sorted sort_copies(const CmDevice *device, const std::vector<CmCopy> &copies) {
  constexpr size_t most_unaligned_bytes = 32 << 10, most_zeros = 2 << 20;
  // A lone run of such a length arrives sooner by a kernel, to which the next one follows at once.
  constexpr size_t least_lone_bytes = 192 << 10, most_lone_bytes = 448 << 10;
  const bool is_lone = copies.size() == 1;
  Sorted sorted;
  sorted.for_kernel.reserve(copies.size());
  Allocations allocations(device);
  for (const CmCopy &copy : copies) {
    Run run = {static_cast<char *>(copy.to), static_cast<const char *>(copy.from),
               copy.bytes * copy.rows};
    bool can_share = is_one_run(copy) && allocations.reach(run.to, run.bytes) &&
                     (run.from ? allocations.reach(run.from, run.bytes) : run.bytes <= most_zeros);
    size_t most = !is_aligned(run, sizeof(uint32_t)) ? most_unaligned_bytes
                  : is_lone                          ? most_lone_bytes
                                                     : most_kernel_bytes;
    if (!can_share || (is_lone && (run.bytes < least_lone_bytes || run.bytes > most)))
      sorted.alone.push_back(copy);
    else
      (run.from && run.bytes > most ? sorted.for_engines : sorted.for_kernel).push_back(run);
  }
  return sorted;
}

} // namespace

bool gather(const CmDevice *device, const Stream &stream, const std::vector<CmCopy> &copies) {
  const Sorted sorted = sort_copies(device, copies);
  for (const CmCopy &copy : sorted.alone)
    send_alone(stream, copy);
  if (!sorted.for_engines.empty())
    copy_runs(stream, sorted.for_engines);
  const std::vector<Run> &runs = sorted.for_kernel;
  auto launch_some = runs.size() == 1 ? launch_runs<1> : launch_runs<most_runs>;
  for (size_t done = 0; done < runs.size(); done += most_runs)
    launch_some(stream, &runs[done], std::min<size_t>(runs.size() - done, most_runs));
  return !runs.empty();
}

} // namespace cm

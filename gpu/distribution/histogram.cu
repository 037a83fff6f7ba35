#include "gpu/distribution/histogram.cuh"

#include <utility>

#include "caps/histogram.h"
#include "gpu/distribution/window.cuh"

namespace cm {
namespace {

// Past this many windows, each of which reads the frame, bins are counted in device memory.
constexpr int most_windows = 4;

struct Binning {
  Source source;
  Windows windows;
  bool direct;
  int32_t bins;
  double low, high;
  const CmTotals *totals;
  Count *counters;
};

// What a block of either kernel begins with.
struct Block {
  Window window;
  Tile tile;
  CmBins bins;
  Count *counters;

  __device__ explicit Block(const Binning &job)
      : window(job.windows), tile(job.source.tiles[window.chunk()]),
        bins(cm_bins_new(job.source.view.type, job.bins, job.low, job.high,
                         job.totals ? job.totals + tile.region : nullptr)),
        counters(job.counters + int64_t{tile.region} * job.bins) {
    admit_successor();
  }

  __device__ void drain_bins() const {
    window.drain([&](int bin, unsigned count) {
      if (count != 0)
        atomicAdd(counters + bin, Count{count});
    });
  }
};

template <typename T>
__device__ void count_by_search(const Binning &job, const Block &block) {
  Bounds<Number<T>> valid(job.source.valid);
  int first = block.window.first_slot();
  for_each_cell<T, 1>(job.source, block.tile, [&](T cell) {
    Number<T> number = cell;
    int bin = valid.hold(number) ? cm_bins_find(&block.bins, static_cast<double>(number)) : -1;
    if (bin >= 0 && job.direct) {
      // One atomic for the lanes that agree, or a constant frame would queue at one address.
      unsigned alike = __match_any_sync(__activemask(), bin);
      if (lane_index() == __ffs(static_cast<int>(alike)) - 1)
        atomicAdd(block.counters + bin, static_cast<Count>(__popc(alike)));
    } else if (bin >= first && bin - first < job.windows.slots) {
      block.window.add(bin - first);
    }
  });
  block.drain_bins();
}

template <typename T>
__global__ void __launch_bounds__(most_window_threads)
    bin_wide(const __grid_constant__ Binning job) {
  Block block(job);
  __syncthreads();
  count_by_search<T>(job, block);
}

// The slot of each whole number from `first` to `last`, as a line in fixed point.
struct Ramp {
  int first, last;
  unsigned slope;
  uint64_t offset;
  unsigned top;

  __device__ unsigned slot(unsigned from_first) const {
    return min(static_cast<unsigned>((uint64_t{from_first} * slope + offset) >> 32), top);
  }

  // Run by the whole block. Both rise, so it is enough to compare on either side of each edge.
  __device__ bool agrees_with(const CmBins &bins) const {
    bool agrees = true;
    for (unsigned bin = threadIdx.x + 1; bin <= top; bin += blockDim.x) {
      double start = ceil(cm_bins_edge(&bins, static_cast<int32_t>(bin)));
      int inside = static_cast<int>(fmin(fmax(start, 1.0 * first), last + 1.0));
      agrees = agrees && (inside > last || slot(inside - first) >= bin) &&
               (inside == first || slot(inside - 1 - first) < bin);
    }
    return __syncthreads_and(agrees) != 0;
  }
};

// A search among the edges, in double, costs several times the read of a narrow cell. Where the
// values are few, they are counted, and binned afterwards; otherwise a ramp gives the bins, once
// it is known to cut exactly as the edges do.
template <typename T>
__global__ void __launch_bounds__(most_window_threads)
    bin_narrow(const __grid_constant__ Binning job) {
  Block block(job);
  const CmBins &bins = block.bins;
  double first = fmax(ceil(cm_bins_edge(&bins, 0)), static_cast<double>(job.source.valid.low.i));
  double last = fmin(floor(bins.high), static_cast<double>(job.source.valid.high.i));
  if (first > last)
    return;

  bool by_value = last - first < job.windows.count * job.windows.slots;
  Ramp ramp{static_cast<int>(first), static_cast<int>(last), UINT32_MAX, 1U << 31, UINT32_MAX};
  if (by_value) {
    __syncthreads();
  } else if constexpr (sizeof(T) > 1) {
    ramp.slope = static_cast<unsigned>(fmin(ceil(bins.per_unit * 0x1p32), 0x1p32 - 1));
    ramp.offset =
        static_cast<uint64_t>(fmin(ceil((first - bins.low) * bins.per_unit * 0x1p32), 0x1p63));
    ramp.top = bins.count - 1;
    if (!ramp.agrees_with(bins))
      return count_by_search<T>(job, block);
  }

  unsigned span = ramp.last - ramp.first, first_slot = block.window.first_slot();
  for_each_cell<T, 4>(job.source, block.tile, [&](T cell) {
    unsigned from_first = cell - ramp.first, slot = ramp.slot(from_first) - first_slot;
    if (from_first <= span && slot < static_cast<unsigned>(job.windows.slots))
      block.window.add(slot);
  });
  if (!by_value)
    return block.drain_bins();
  block.window.drain([&](int slot, unsigned count) {
    if (count != 0)
      atomicAdd(block.counters + cm_bins_find(&bins, first + slot), Count{count});
  });
}

struct Publishing {
  Count *counters;
  int64_t *result;
  int64_t count;
};

// Moves the counts to the host, and leaves zeros for the next frame.
__global__ void publish_bins(const Publishing job) {
  int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  await_predecessor();
  if (index < job.count) {
    job.result[index] = static_cast<int64_t>(job.counters[index]);
    job.counters[index] = 0;
  }
}

} // namespace

void Histograms::launch(Lane &lane, const Source &source, const CmTotals *totals,
                        CmReduceJob &job) {
  constexpr int publishing_threads = 256;
  const CmRegionSet &set = *job.regions;
  CmType type = job.view.type;
  int64_t slots = job.bins, count = int64_t{set.n_regions} * job.bins;
  if (is_narrow(type))
    slots = std::clamp<int64_t>(slots, 256, 1 << (8 * cm_type_size(type)));
  Windows windows(lane.gpu(), set, slots);
  bool direct = windows.count > most_windows;
  if (direct)
    windows = Windows(lane.gpu(), set, 1);

  int64_t *result = result_.reserve<int64_t>(count);
  Count *counters = std::exchange(zeroed_, 0) >= count
                        ? counters_.reserve<Count>(count)
                        : reserve_zeroed<Count>(lane, counters_, count);
  Binning binning{chunks_.cut(lane, source, set, windows.chunk_cells),
                  windows,
                  direct,
                  job.bins,
                  job.histogram_min,
                  job.histogram_max,
                  totals,
                  counters};
  with_type(type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    if constexpr (is_narrow(type_of<T>))
      cm::launch(lane, bin_narrow<T>, windows.grid(chunks_.count()), binning);
    else
      cm::launch(lane, bin_wide<T>, windows.grid(chunks_.count()), binning);
  });
  cm::launch(lane, publish_bins, {divide_up(count, publishing_threads), publishing_threads},
             Publishing{counters, result, count}, Start::early);
  zeroed_ = count;
  job.histograms = result;
}

} // namespace cm

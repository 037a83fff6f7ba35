#include "gpu/distribution/histogram.cuh"

#include "caps/ops/histogram.h"
#include "gpu/distribution/window.cuh"

namespace cm {
namespace {

// Past this many windows, each of which reads the frame, bins are counted in device memory.
constexpr int most_windows = 5;

struct Binning {
  Source source;
  Windows windows;
  bool direct;
  int32_t bins;
  double low, high;
  const CmTotals *totals;
  Count *counters;
};

// What a block of either kernel works with.
struct Block {
  const Binning &job;
  const Window &window;
  const Tile &tile;
  CmBins bins = cm_bins_new(job.source.view.type, job.bins, job.low, job.high,
                            job.totals ? job.totals + tile.region : nullptr);

  __device__ void add(int bin, unsigned count) const {
    atomicAdd(job.counters + int64_t{tile.region} * job.bins + bin, Count{count});
  }

  // Calls `bin_of(slot among all)` for the slots that have a count.
  template <typename BinOf>
  __device__ void drain(BinOf bin_of) const {
    window.drain(job.windows.slots,
                 [&](int slot, unsigned count) { add(bin_of(window.first_slot() + slot), count); });
  }
};

// Most values lie so far from any edge that one product tells their bin.
class Estimate {
public:
  __device__ explicit Estimate(const CmBins &bins)
      : bins_(bins), first_(cm_bins_edge(&bins, 0)), last_(cm_bins_edge(&bins, bins.count)) {
    // Several times what rounding can move an edge or a product, in 2^-32 of a bin.
    double magnitude = fmax(fmax(fabs(bins.low), fabs(bins.high)), 0x1p-100);
    double margin = magnitude * (bins.single ? 0x1p-22 : 0x1p-48) * bins.per_unit * 0x1p32 + 8;
    bool usable = bins.per_unit > 0 && margin < 0x1p30 && bins.count <= 1 << 18;
    margin_ = usable ? static_cast<unsigned>(margin) : 0;
    sure_ = usable ? 0 - 2 * margin_ : 0;
  }

  // As cm_bins_find().
  __device__ int find(double value) const {
    // A double of this size has its whole part in its high word, and its fraction in the low one.
    constexpr double fixed_point = 0x1p20;
    uint64_t bits = widen(fma(value - bins_.low, bins_.per_unit, fixed_point)).u;
    int bin = static_cast<int>(bits >> 32 & 0xfffff);
    if (value < first_ || value > last_)
      return -1;
    return static_cast<unsigned>(bits) - margin_ < sure_ ? bin : cm_bins_find(&bins_, value);
  }

private:
  const CmBins &bins_;
  double first_, last_;
  unsigned margin_, sure_;
};

template <typename T>
__device__ __forceinline__ void count_by_search(const Block &block) {
  const Binning &job = block.job;
  Bounds<Number<T>> valid(job.source.valid);
  Estimate estimate(block.bins);
  unsigned first = block.window.first_slot();
  for_each_vector<T>(job.source, block.tile, [&](const Vector &vector) {
#pragma unroll
    for (int i = 0; i < vector_cells<T>; i++) {
      Number<T> number = vector.cell<T>(i);
      int bin =
          vector.has(i) && valid.hold(number) ? estimate.find(static_cast<double>(number)) : -1;
      if (!job.direct) {
        block.window.add(min(bin - first, block.window.spare()));
        continue;
      }
      // One atomic for the lanes that agree, or a constant frame would queue at one address.
      unsigned alike = __match_any_sync(__activemask(), bin);
      if (bin >= 0 && lane_index() == __ffs(static_cast<int>(alike)) - 1)
        block.add(bin, __popc(alike));
    }
  });
  block.drain([](int slot) { return slot; });
}

template <typename T>
__device__ __forceinline__ void bin_wide(const Binning &job) {
  admit_successor();
  Window window(job.windows);
  const Tile tile = job.source.tiles[window.chunk()];
  window.clear();
  __syncthreads();
  count_by_search<T>({job, window, tile});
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
__device__ __forceinline__ void bin_narrow(const Binning &job) {
  admit_successor();
  Window window(job.windows);
  const Tile tile = job.source.tiles[window.chunk()];
  Reader<T> reader(job.source, tile);
  window.clear();
  const Block block{job, window, tile};
  const CmBins &bins = block.bins;
  double first = fmax(ceil(cm_bins_edge(&bins, 0)), static_cast<double>(job.source.valid.low.i));
  double last = fmin(floor(bins.high), static_cast<double>(job.source.valid.high.i));
  if (first > last)
    return;

  bool by_value = sizeof(T) == 1 || last - first < job.windows.count * job.windows.slots;
  Ramp ramp{static_cast<int>(first), static_cast<int>(last), UINT32_MAX, 1U << 31, UINT32_MAX};
  if (by_value) {
    __syncthreads();
  } else if constexpr (sizeof(T) > 1) {
    ramp.slope = static_cast<unsigned>(fmin(ceil(bins.per_unit * 0x1p32), 0x1p32 - 1));
    ramp.offset =
        static_cast<uint64_t>(fmin(ceil((first - bins.low) * bins.per_unit * 0x1p32), 0x1p63));
    ramp.top = bins.count - 1;
    if (!ramp.agrees_with(bins))
      return count_by_search<T>(block);
  }

  unsigned span = ramp.last - ramp.first, first_slot = window.first_slot();
  reader.for_each([&](const Vector &vector) {
#pragma unroll
    for (int i = 0; i < vector_cells<T>; i++) {
      unsigned from_first = vector.cell<T>(i) - ramp.first;
      unsigned slot =
          sizeof(T) == 1 ? from_first : min(ramp.slot(from_first) - first_slot, window.spare());
      window.add(vector.has(i) && from_first <= span ? slot : window.spare());
    }
  });
  block.drain([&](int slot) { return by_value ? cm_bins_find(&bins, first + slot) : slot; });
}

struct Publishing {
  Count *counters;
  int64_t *result;
  int64_t count;
};

// Moves the counts to the host, and leaves zeros for the next frame.
__device__ __forceinline__ void publish_bins(const Publishing &job) {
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
  bool direct = !is_narrow(type) && windows.count > most_windows;
  if (direct)
    windows = Windows(lane.gpu(), set, 1);

  int64_t *result = result_.reserve<int64_t>(count);
  Count *counters = counters_.take(lane, count);
  Binning binning{chunks_.cut(lane, source, set, windows.chunk_cells, Flatten::padded),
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
      cm::launch(lane, shareable<bin_narrow<T>, most_window_threads>(),
                 windows.grid(chunks_.count()), binning);
    else
      cm::launch(lane, shareable<bin_wide<T>, most_window_threads>(), windows.grid(chunks_.count()),
                 binning);
  });
  cm::launch(lane, Start::early, shareable<publish_bins, publishing_threads>(),
             {divide_up(count, publishing_threads), publishing_threads},
             Publishing{counters, result, count});
  counters_.mark_cleared();
  job.histograms = result;
}

} // namespace cm

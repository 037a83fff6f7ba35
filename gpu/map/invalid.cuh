// The invalid cells of a map: reporting those of an integer output, and masking a float one.
#pragma once

#include "caps/ops/map.h"
#include "gpu/cell.cuh"
#include "gpu/launch.cuh"

namespace cm::map {

// Where a kernel reports. Nothing is written, and nothing comes down, unless a cell is invalid.
struct Report {
  unsigned *words; // whether any is, and then the bitmap; null where nothing can be reported
  unsigned *any;   // the same answer, on the host
  int width;       // of the frame
};

// Reports the cells in `cells`, whose lowest bit is the frame's cell `first` in row order.
__device__ __noinline__ inline void report_cells(Report report, int64_t first, unsigned cells) {
  // One thread alone writes across the link.
  if (*static_cast<volatile unsigned *>(report.words) == 0 && atomicExch(report.words, 1) == 0)
    *report.any = 1;
  int64_t y = first / report.width, x = first - y * report.width;
  for (; cells != 0; x = 0, y++) {
    int64_t bit = y * divide_up(report.width, 8) * 8 + x;
    int in_row = static_cast<int>(min(report.width - x, int64_t{16}));
    uint64_t bits = uint64_t{cells & ((1U << in_row) - 1)} << bit % 32;
    if (static_cast<unsigned>(bits) != 0)
      atomicOr(&report.words[1 + bit / 32], static_cast<unsigned>(bits));
    if (bits >> 32 != 0)
      atomicOr(&report.words[2 + bit / 32], static_cast<unsigned>(bits >> 32));
    cells >>= in_row;
  }
}

class Reports : public State {
public:
  Report begin(Lane &lane, const CmMapJob &job) {
    words_ = counters_.take(lane, 1 + divide_up(size(job), sizeof(unsigned)));
    unsigned *any = any_.reserve<unsigned>(1);
    *any = 0;
    return {words_, any, static_cast<int>(job.to.width)};
  }

  // After the kernels are queued. A small frame's bitmap costs less than a second wait, so it comes
  // down unasked while the frames have invalid cells.
  void end(Lane &lane, const CmMapJob &job) {
    downloading_ = lane.is_member && had_invalid_;
    if (downloading_)
      download(lane, job);
  }

  // After the kernels have finished.
  const uint8_t *collect(Lane &lane, const CmMapJob &job) {
    had_invalid_ = *any_.reserve<unsigned>(1) != 0;
    if (!had_invalid_) {
      counters_.mark_cleared();
      return nullptr;
    }
    if (!downloading_) {
      download(lane, job);
      lane.finish();
    }
    return bitmap_.reserve<uint8_t>(size(job));
  }

private:
  static int64_t size(const CmMapJob &job) { return cm_map_bitmap_stride(&job) * job.to.height; }

  void download(Lane &lane, const CmMapJob &job) {
    lane.copy(bitmap_.reserve<uint8_t>(size(job)), words_ + 1, size(job));
  }

  bool had_invalid_ = false, downloading_ = false;
  Counters<unsigned> counters_;
  unsigned *words_ = nullptr;
  Scratch any_{CM_MEMORY_PINNED}, bitmap_{CM_MEMORY_PINNED};
};

// A thread for each byte of the mask.
template <typename T>
__device__ __forceinline__ void apply_mask(const CmView &mask, const CmView &to) {
  int64_t byte = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  unsigned bits = byte < mask.width * mask.height ? static_cast<uint8_t *>(mask.data)[byte] : 0;
  if (bits == 0)
    return;
  int64_t y = byte / mask.width, x = (byte - y * mask.width) * 8;
  T *cells = reinterpret_cast<T *>(static_cast<char *>(to.data) + y * to.stride) + x;
  for (; bits != 0; bits &= bits - 1)
    cells[__ffs(static_cast<int>(bits)) - 1] = static_cast<T>(NAN);
}

} // namespace cm::map

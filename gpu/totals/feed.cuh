// One thread's vectors, from the top of a tile down. They are copied into shared memory several
// steps ahead, which keeps the memory busy without costing registers or unrolled code.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "gpu/totals/tally.cuh"

namespace cm {

// Copies vectors into shared memory, for __pipeline_wait_prior() to wait for.
class Copier {
public:
  // Vectors that are `passing` are the first to leave the cache, and so spare what else is in it.
  __device__ explicit Copier(bool passing) {
#if __CUDA_ARCH__ >= 800
    if (passing)
      asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy_));
    else
      asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy_));
#endif
  }

  // `shared_address` must not be a sum with a variable that the whole warp agrees on: ptxas 13.0
  // encodes that wrongly beside a cache hint.
  __device__ void start(unsigned shared_address, const void *from) const {
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(shared_address),
        "l"(from), "l"(policy_)
        : "memory");
#else
    __pipeline_memcpy_async(__cvta_shared_to_generic(shared_address), from, vector_bytes);
#endif
  }

private:
  uint64_t policy_ = 0;
};

// Each kind of tile gets a loop of its own, so that the common ones carry nothing of the others.
enum class Reading {
  aligned, // a rectangle of plain cells, whose vectors are aligned
  shifted, // the same where they are not
  padded,  // the same with gaps
  masked,  // any other tile whose cells lie side by side
  gathered // packed colour, and short rows that are not aligned: only prefetched into the cache
};

// Whether a thread's members are the same at every step.
__device__ constexpr bool is_steady(Reading reading) {
  return reading <= Reading::shifted;
}

__device__ constexpr bool is_plain(Reading reading) {
  return reading <= Reading::padded;
}

struct Ring {
  static constexpr int lead = 5; // steps
  uint4 steps[lead + 1][block_threads + (block_threads >> log2_least_shifted)];
};

template <typename T>
__device__ Reading reading_of(const Source &source, const Tile &tile) {
  bool shifts = !source.aligned || source.gaps.period != 0;
  if (shifts && (source.view.step != sizeof(T) || tile.log2_lanes < log2_least_shifted))
    return Reading::gathered;
  if (tile.form == CM_REGION_BITMAP || is_coded<T>(source.view))
    return Reading::masked;
  if (source.gaps.period != 0)
    return Reading::padded;
  return source.aligned ? Reading::aligned : Reading::shifted;
}

// Follows a thread's vectors through its region's bitmap, a step ahead.
class BitmapCursor {
public:
  BitmapCursor() = default;

  // `any` and `more` say whether the thread has cells in the step to come.
  __device__ BitmapCursor(const Source &source, const Tile &tile, const Track &track, bool any)
      : word_(source.words + tile.first + (track.y - tile.y) * tile.words_per_row + (track.x >> 4)),
        pitch_(int64_t{track.pitch} * tile.words_per_row), bit_(static_cast<int>(track.x & 15)) {
    bits_ = any ? __ldg(word_) : 0;
  }

  __device__ unsigned next(bool more) {
    unsigned members = bits_ >> bit_;
    word_ += pitch_;
    if (pitch_ != 0 && more)
      bits_ = __ldg(word_);
    return members;
  }

private:
  const uint16_t *word_ = nullptr;
  int64_t pitch_ = 0;
  unsigned bits_ = ~0U;
  int bit_ = 0;
};

// All lanes of a warp use their feeds together.
template <typename T, Reading reading>
class Feed {
public:
  __device__ Feed(const Source &source, const Tile &tile, const Track &track, bool passing,
                  Ring &ring)
      : source_(source), copier_(passing), in_box_(kept_in_register(track.in_box)),
        left_(track.in_box != 0 || shifts() ? track.steps : 0),
        pitch_(kept_in_register(track.pitch * source.view.stride)),
        ahead_(static_cast<const char *>(source.view.data) + track.y * source.view.stride +
               track.x * source.view.step) {
    unsigned slot = threadIdx.x;
    if (shifts()) {
      int log2_run = min(tile.log2_lanes, log2_warp_lanes);
      slot += threadIdx.x >> log2_run;
      limit_copies(tile, track, ((threadIdx.x + 1) & ((1U << log2_run) - 1)) == 0);
      offset_ = offset_of(ahead_);
    }
    ring_ = kept_in_register(static_cast<unsigned>(__cvta_generic_to_shared(ring.steps[0] + slot)));
    spent_ = ring_ + lead * step_bytes;
#pragma unroll
    for (int step = 0; step < lead; step++)
      request(ring_ + step * step_bytes, step < left_);
    if (has_gaps())
      gaps_ = GapCursor(source.gaps, track.y * source.view.width + track.x,
                        track.pitch * static_cast<int>(source.view.width));
    else if (!is_plain(reading) && tile.form == CM_REGION_BITMAP)
      bitmap_ = BitmapCursor(source, tile, track, left_ > 0 && in_box_ != 0);
  }

  // Past the last step, the vectors have no members.
  __device__ Vector next() {
    Vector vector{next_words(), left_ > 0 ? in_box_ : 0};
    left_--;
    if (has_gaps()) {
      vector.members &= gaps_.members(source_.gaps);
      gaps_.advance(source_.gaps);
    } else if (!is_plain(reading)) {
      vector.members &= bitmap_.next(left_ > 0 && in_box_ != 0);
    }
    return is_plain(reading) ? vector : decode<T>(source_.view, vector);
  }

private:
  static constexpr int lead = Ring::lead, step_bytes = sizeof(Ring::steps[0]);

  __device__ bool shifts() const {
    return reading == Reading::masked ? !source_.aligned
                                      : reading == Reading::shifted || reading == Reading::padded;
  }

  __device__ bool has_gaps() const {
    return is_plain(reading) ? reading == Reading::padded : source_.gaps.period != 0;
  }

  __device__ static int offset_of(const char *address) {
    return static_cast<int>(reinterpret_cast<uintptr_t>(address) % vector_bytes);
  }

  // An aligned vector may be read only where it holds a cell of the tile.
  __device__ void limit_copies(const Tile &tile, const Track &track, bool ends_run) {
    int start = static_cast<int>(tile.x - track.x) * int{sizeof(T)};
    int end = min(start + tile.width * int{sizeof(T)}, vector_bytes);
    own_above_ = kept_in_register(-end);
    own_below_ = kept_in_register(vector_bytes - start);
    further_above_ = kept_in_register(ends_run ? vector_bytes - end : vector_bytes);
  }

  __device__ void request(unsigned slot, bool exists) {
    if constexpr (reading == Reading::gathered) {
      if (exists && (in_box_ & 1) != 0)
        prefetch(ahead_);
    } else if (shifts()) {
      int offset = offset_of(ahead_);
      const char *around = ahead_ - offset;
      if (exists & (offset > own_above_) & (offset < own_below_))
        copier_.start(slot, around);
      if (exists & (offset > further_above_))
        copier_.start(slot + vector_bytes, around + vector_bytes);
      __pipeline_commit();
    } else {
      if (exists)
        copier_.start(slot, ahead_);
      __pipeline_commit();
    }
    ahead_ += pitch_;
  }

  __device__ uint4 next_words() {
    if (shifts()) {
      // One barrier shows each lane its neighbour's copy, and frees the slots of the last step.
      __pipeline_wait_prior(lead - 1);
      __syncwarp();
    }
    request(spent_, lead < left_);
    spent_ = spent_ == ring_ + lead * step_bytes ? ring_ : spent_ + step_bytes;
    if constexpr (reading == Reading::gathered)
      return left_ > 0 ? load_unaligned<sizeof(T)>(ahead_ - (lead + 1) * pitch_, source_.view.step,
                                                   in_box_)
                       : uint4{};
    if (shifts())
      return shifted_words();
    __pipeline_wait_prior(lead);
    return *static_cast<const uint4 *>(__cvta_shared_to_generic(spent_));
  }

  __device__ uint4 shifted_words() {
    unsigned offset = offset_, words[6];
    offset_ += static_cast<unsigned>(pitch_);
    // Single words would need no choosing, but four lanes would queue at each bank.
    const uint2 *pairs =
        static_cast<const uint2 *>(__cvta_shared_to_generic(spent_ + (offset & 8)));
#pragma unroll
    for (int i = 0; i < 3; i++) {
      uint2 pair = pairs[i];
      words[2 * i] = pair.x;
      words[2 * i + 1] = pair.y;
    }
    auto word = [&](int i) { return sizeof(T) < 8 && (offset & 4) != 0 ? words[i + 1] : words[i]; };
    auto shifted = [&](int i) { // the funnel takes the low five bits of its distance
      return sizeof(T) < 4 ? __funnelshift_r(word(i), word(i + 1), 8 * offset) : word(i);
    };
    return {shifted(0), shifted(1), shifted(2), shifted(3)};
  }

  const Source &source_;
  Copier copier_;
  unsigned in_box_;
  int left_;
  int64_t pitch_;
  const char *ahead_;
  unsigned ring_, spent_; // in shared memory: the thread's first slot, and that of the last step

  unsigned offset_ = 0; // the low bits of the next step's address
  // The offsets at which the thread copies the vector that its own begins in, and the one after.
  int own_above_ = 0, own_below_ = 0, further_above_ = 0;
  GapCursor gaps_;
  BitmapCursor bitmap_;
};

} // namespace cm

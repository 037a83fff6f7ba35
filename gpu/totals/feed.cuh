// One thread's vectors, from the top of a tile down. They are copied into shared memory several
// steps ahead, which keeps the memory busy without costing registers or unrolled code.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "gpu/totals/tally.cuh"

namespace cm {

__device__ inline void prefetch(const void *address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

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

// The same value, which the compiler must now keep in a register instead of working it out anew at
// each step of a loop. All lanes of a warp call this together.
template <typename T>
__device__ T kept_in_register(T value) {
  return __shfl_sync(all_lanes, value, lane_index());
}

// Each kind of tile gets a loop of its own, so that the common one carries nothing of the others.
enum class Reading {
  whole,    // aligned and plain vectors, each wholly inside a rectangle or wholly outside
  aligned,  // any other aligned and plain ones
  coded,    // aligned ones that need decode()
  unaligned // these are only prefetched into the cache
};

template <typename T, Reading reading>
class Feed {
public:
  // It uses the thread's own slot of each term in `shared`.
  __device__ Feed(const Source &source, const Tile &tile, const Track &track, bool passing,
                  BlockSlots &shared)
      : source_(source), copier_(passing), in_box_(kept_in_register(track.in_box)),
        left_(track.in_box != 0 ? track.steps : 0),
        pitch_(kept_in_register(track.pitch * source.view.stride)),
        ahead_(static_cast<const char *>(source.view.data) + track.y * source.view.stride +
               track.x * source.view.step),
        ring_(kept_in_register(
            static_cast<unsigned>(__cvta_generic_to_shared(shared + threadIdx.x)))) {
#pragma unroll
    for (int step = 0; step < lead; step++)
      request(ring_ + step * slot_bytes, step < left_);
    if (reading != Reading::whole && tile.form == CM_REGION_BITMAP) {
      word_ = source.words + tile.first + (track.y - tile.y) * tile.words_per_row + (track.x >> 4);
      word_pitch_ = int64_t{track.pitch} * tile.words_per_row;
      bit_ = static_cast<int>(track.x & 15);
      bits_ = left_ > 0 ? __ldg(word_) : 0;
    }
  }

  // Past the last step, the vectors have no members.
  __device__ Vector next() {
    request(spent_, lead < left_);
    spent_ = spent_ == ring_ + lead * slot_bytes ? ring_ : spent_ + slot_bytes;
    Vector vector{{}, left_ <= 0 ? 0 : reading == Reading::whole ? all_cells<T> : in_box_};
    if constexpr (reading != Reading::unaligned) {
      __pipeline_wait_prior(lead);
      vector.words = *static_cast<const uint4 *>(__cvta_shared_to_generic(spent_));
    } else if (left_ > 0) {
      vector.words =
          load_unaligned<sizeof(T)>(ahead_ - (lead + 1) * pitch_, source_.view.step, in_box_);
    }
    left_--;
    if constexpr (reading == Reading::whole)
      return vector;
    vector.members &= bits_ >> bit_;
    word_ += word_pitch_;
    if (word_pitch_ != 0 && left_ > 0)
      bits_ = __ldg(word_);
    return reading == Reading::aligned ? vector : decode<T>(source_.view, vector);
  }

private:
  static constexpr int slot_bytes = vector_bytes * block_threads;
  static constexpr int lead = sizeof(BlockSlots) / slot_bytes - 1;

  __device__ void request(unsigned slot, bool exists) {
    if constexpr (reading != Reading::unaligned) {
      if (exists)
        copier_.start(slot, ahead_);
      __pipeline_commit();
    } else if (exists && (in_box_ & 1) != 0) {
      prefetch(ahead_);
    }
    ahead_ += pitch_;
  }

  const Source &source_;
  Copier copier_;
  unsigned in_box_;
  int left_;
  int64_t pitch_;
  const char *ahead_;
  unsigned ring_;                              // an address in shared memory
  unsigned spent_ = ring_ + lead * slot_bytes; // the slot of the last step

  const uint16_t *word_ = nullptr;
  int64_t word_pitch_ = 0;
  unsigned bits_ = ~0U; // of the next step
  int bit_ = 0;
};

} // namespace cm

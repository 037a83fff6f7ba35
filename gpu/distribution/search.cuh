// Searches among keys that are in order, in shared memory.
#pragma once

#include "gpu/walk/warp.cuh"

namespace cm {

// One instruction, where the compiler would add and then choose.
__device__ __forceinline__ void add_if(bool wanted, unsigned &sum, unsigned more) {
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, %2;}"
      : "+r"(sum)
      : "r"(unsigned{wanted}), "r"(more));
}

// A gap after each 32 spreads a search over the banks.
template <typename Key, int size>
class SearchTable {
public:
  __device__ Key &operator[](unsigned index) { return keys_[padded(index)]; }

  // For each of `keys`, how many of the first `length` - 1 are less. The length is a power of two.
  template <int count>
  __device__ __forceinline__ void count_less(const Key *keys, unsigned (&less)[count],
                                             int length) const {
    unsigned bytes[count] = {};
#pragma unroll
    for (int step = size / 2; step != 0; step /= 2) {
      const auto *probes = reinterpret_cast<const char *>(keys_ + padded(step - 1));
      if (step < length)
#pragma unroll
        for (int i = 0; i < count; i++)
          add_if(*reinterpret_cast<const Key *>(probes + bytes[i]) < keys[i], bytes[i],
                 padded(step) * sizeof(Key));
    }
    // Undoes padded(), in one multiplication.
    constexpr unsigned scale = (1 << 20) / sizeof(Key) * warp_lanes / (warp_lanes + 1) + 1;
#pragma unroll
    for (int i = 0; i < count; i++)
      less[i] = (bytes[i] * scale + (1 << 20) / (warp_lanes + 1) * warp_lanes) >> 20;
  }

private:
  __device__ static constexpr unsigned padded(unsigned index) {
    return index + index / warp_lanes;
  }

  Key keys_[size + size / warp_lanes];
};

} // namespace cm

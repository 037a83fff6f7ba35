// The distributions of regions of any type, as their values in order.
#pragma once

#include "gpu/distribution/sample.cuh"
#include "gpu/distribution/sort.cuh"
#include "gpu/walk/value.cuh"

namespace cm {

// In device memory: a key for each cell of each sample, with those of the invalid cells last.
struct Sorted {
  const void *keys;
  int key_size; // 4, 8 or 16 bytes, of which the lowest are a key_of_bits()
  CmType type;
  const int64_t *starts;  // of each sample
  const uint64_t *counts; // of its valid cells

  // Without its sample's number.
  __device__ uint64_t key(int64_t index) const {
    const char *stored = static_cast<const char *>(keys) + index * key_size;
    uint64_t key = key_size == 4 ? *reinterpret_cast<const uint32_t *>(stored)
                                 : *reinterpret_cast<const uint64_t *>(stored);
    return key & UINT64_MAX >> (64 - 8 * cm_type_size(type));
  }
};

class Sorter {
public:
  // Samples of two types are sorted as doubles.
  Sorted sort(Lane &lane, const Samples &samples);

private:
  const int64_t *find_starts(Lane &lane, const Samples &samples);

  Chunks chunks_[2] = {Chunks(true), Chunks(true)};
  uint64_t starts_serial_ = 0;
  std::vector<int64_t> host_starts_; // and the end of the last sample
  const int64_t *starts_ = nullptr;
  Scratch starts_memory_, counts_, keys_;
  SortMemory sort_memory_;
};

} // namespace cm

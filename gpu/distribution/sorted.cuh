// The distributions of regions of any type, as their values in order.
#pragma once

#include "gpu/distribution/sample.cuh"
#include "gpu/distribution/sort.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

// In device memory: a key_of_bits() for each cell of each sample, with those of invalid cells last.
struct Sorted {
  const void *keys; // uint64_t for the 64-bit types, and else uint32_t
  CmType type;
  const int64_t *starts; // of each sample
  Count *counts;         // of its valid cells

  __host__ __device__ bool is_wide() const { return cm_type_size(type) == 8; }
};

class Sorter {
public:
  // Samples of two types are sorted as doubles. The last kernel may admit its successor early.
  Sorted sort(Lane &lane, const Samples &samples);

private:
  void plan(Lane &lane, const Samples &samples);
  void gather(Lane &lane, const Samples &samples, const Sorted &to, void *keys);

  uint64_t serial_ = 0;
  std::vector<int64_t> host_starts_; // and the end of the last sample
  const int64_t *starts_ = nullptr;
  const SortTask *tasks_ = nullptr;
  int64_t n_tasks_ = 0, longest_ = 0;
  Chunks chunks_[2] = {Chunks(true), Chunks(true)};
  Scratch starts_memory_, tasks_memory_, counts_, keys_, spare_keys_, work_;
};

} // namespace cm

// The distributions of regions of any type, as their values in order.
#pragma once

#include "gpu/distribution/sample.cuh"
#include "gpu/distribution/sample_sort.cuh"
#include "gpu/distribution/sort.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

// In device memory: a key_of_bits() for each cell of each sample, with those of invalid cells last.
// Kernels may read 16 bytes past the last.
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
  enum class Method { segments, buckets, radix };

  template <typename Key>
  void plan(Lane &lane, const Samples &samples);
  template <typename Key>
  const Key *sort_keys(Lane &lane, const Samples &samples, const Sorted &to);
  void gather(Lane &lane, const Samples &samples, const Sorted &to, void *keys);

  uint64_t serial_ = 0;
  size_t key_size_ = 0;
  Method method_ = Method::segments;
  std::vector<int64_t> host_starts_; // and the end of the last sample
  const int64_t *starts_ = nullptr;
  const SortTask *tasks_ = nullptr;
  int64_t n_tasks_ = 0, longest_ = 0, run_length_ = 0;
  SampleSorter sample_sorter_;
  Chunks chunks_[2] = {Chunks(true), Chunks(true)};
  Counters<Count> counts_[2];
  int turn_ = 0;
  Scratch starts_memory_, tasks_memory_, keys_, spare_keys_, work_;
};

} // namespace cm

#include <cub/device/device_merge_sort.cuh>

#include "gpu/distribution/sort.cuh"

namespace cm {
namespace {

struct Ascending {
  __device__ bool operator()(uint64_t a, uint64_t b) const { return a < b; }
  __device__ bool operator()(const WideKey &a, const WideKey &b) const {
    return a.sample != b.sample ? a.sample < b.sample : a.value < b.value;
  }
};

} // namespace

template <typename Key>
void merge_sort(Lane &lane, Key *keys, int64_t count, SortMemory &memory) {
  size_t work_size = 0;
  auto sort = [&](void *work) {
    check(cub::DeviceMergeSort::SortKeys(work, work_size, keys, count, Ascending(), lane.stream),
          "sort the regions' values");
  };
  sort(nullptr);
  sort(memory.work.reserve<char>(work_size));
}

template void merge_sort(Lane &, uint64_t *, int64_t, SortMemory &);
template void merge_sort(Lane &, WideKey *, int64_t, SortMemory &);

} // namespace cm

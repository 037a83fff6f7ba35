#include <cub/device/device_radix_sort.cuh>

#include "gpu/distribution/sort.cuh"

namespace cm {

template <typename Key>
Key *radix_sort(Lane &lane, Key *keys, const std::vector<int64_t> &starts, int bits,
                SortMemory &memory) {
  Key *spare = memory.spare_keys.reserve<Key>(starts.back());
  auto sort = [&](size_t run, void *work, size_t &work_size) {
    cub::DoubleBuffer<Key> buffers(keys + starts[run], spare + starts[run]);
    check(cub::DeviceRadixSort::SortKeys(work, work_size, buffers, starts[run + 1] - starts[run], 0,
                                         bits, lane.stream),
          "sort the regions' values");
    return buffers.Current() - starts[run];
  };
  size_t work_size = 0;
  for (size_t run = 0; run + 1 < starts.size(); run++) {
    size_t needed = 0;
    sort(run, nullptr, needed);
    work_size = std::max(work_size, needed);
  }
  void *work = memory.work.reserve<char>(work_size);

  Key *result = sort(0, work, work_size);
  for (size_t run = 1; run + 1 < starts.size(); run++) {
    // CUB does not promise that runs of other lengths end in the same buffer.
    if (const Key *sorted = sort(run, work, work_size); sorted != result)
      check(cudaMemcpyAsync(result + starts[run], sorted + starts[run],
                            (starts[run + 1] - starts[run]) * sizeof(Key), cudaMemcpyDeviceToDevice,
                            lane.stream),
            "sort the regions' values");
  }
  return result;
}

template uint32_t *radix_sort(Lane &, uint32_t *, const std::vector<int64_t> &, int, SortMemory &);
template uint64_t *radix_sort(Lane &, uint64_t *, const std::vector<int64_t> &, int, SortMemory &);

} // namespace cm

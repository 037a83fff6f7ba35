#include <cub/device/device_radix_sort.cuh>

#include "gpu/distribution/sort.cuh"

namespace cm {

uint32_t *radix_sort(Lane &lane, uint32_t *keys, uint32_t *spare,
                     const std::vector<int64_t> &starts, int bits, Scratch &work) {
  uint32_t *result = nullptr;
  for (size_t sample = 0; sample + 1 < starts.size(); sample++) {
    int64_t start = starts[sample], count = starts[sample + 1] - start;
    cub::DoubleBuffer<uint32_t> buffers(keys + start, spare + start);
    size_t work_size = 0;
    auto sort = [&](void *memory) {
      check(cub::DeviceRadixSort::SortKeys(memory, work_size, buffers, count, 0, bits, lane.stream),
            "sort a region's values");
    };
    sort(nullptr);
    sort(work.reserve<char>(work_size));
    result = result ? result : buffers.Current() - start;
    // CUB does not promise that samples of other lengths end in the same buffer.
    if (buffers.Current() != result + start)
      check(cudaMemcpyAsync(result + start, buffers.Current(), count * sizeof(uint32_t),
                            cudaMemcpyDeviceToDevice, lane.stream),
            "sort a region's values");
  }
  return result;
}

} // namespace cm

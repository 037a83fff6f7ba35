#include <cub/device/device_radix_sort.cuh>

#include "gpu/distribution/sort.cuh"

namespace cm {

uint32_t *radix_sort(Lane &lane, uint32_t *keys, uint32_t *spare,
                     const std::vector<int64_t> &starts, int bits, Scratch &work) {
  ContextScope scope(lane.device);
  // CUB takes a pass for each byte, and mostly ends here. It does not promise to.
  uint32_t *result = bits / 8 % 2 == 0 ? keys : spare;
  for (size_t sample = 0; sample + 1 < starts.size(); sample++) {
    int64_t start = starts[sample], count = starts[sample + 1] - start;
    auto sort = [=](void *memory, size_t &work_size, cudaStream_t stream) {
      cub::DoubleBuffer<uint32_t> buffers(keys + start, spare + start);
      check(cub::DeviceRadixSort::SortKeys(memory, work_size, buffers, count, 0, bits, stream),
            "sort a region's values");
      return buffers.Current();
    };
    size_t work_size = 0;
    sort(nullptr, work_size, nullptr);
    lane.in_turn([=, memory = work.reserve<char>(work_size)](cudaStream_t stream) mutable {
      const uint32_t *sorted = sort(memory, work_size, stream);
      if (sorted != result + start)
        check(cudaMemcpyAsync(result + start, sorted, count * sizeof(uint32_t),
                              cudaMemcpyDeviceToDevice, stream),
              "sort a region's values");
    });
  }
  return result;
}

} // namespace cm

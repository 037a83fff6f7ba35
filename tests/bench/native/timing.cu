// Times jobs, and the ceilings that they are held against, between device events.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "gpu/lanes/direct.cuh"
#include "tests/bench/native/bench.h"

namespace {

using cm::check;

// Several times the L2 cache of any GPU.
constexpr size_t past_cache = size_t{512} << 20;

class Event {
public:
  Event() { check(cudaEventCreate(&event_), "create an event"); }
  Event(const Event &) = delete;
  Event &operator=(const Event &) = delete;
  ~Event() { cudaEventDestroy(event_); }

  void record(cudaStream_t stream) { check(cudaEventRecord(event_, stream), "record an event"); }
  void hold(cudaStream_t stream) { check(cudaStreamWaitEvent(stream, event_), "await an event"); }

  double seconds_since(const Event &start) {
    float milliseconds = 0;
    check(cudaEventSynchronize(event_), "finish a batch");
    check(cudaEventElapsedTime(&milliseconds, start.event_, event_), "read a timer");
    return milliseconds * 1e-3;
  }

private:
  cudaEvent_t event_ = nullptr;
};

// `queue(turn)` queues one pass. Each batch starts behind an untimed pass, on a busy device.
double median_seconds(cudaStream_t stream, const std::function<void(size_t)> &queue) {
  Event start, stop;
  size_t turn = 0;
  auto time_batch = [&](int passes) {
    queue(turn++);
    start.record(stream);
    for (int i = 0; i < passes; i++)
      queue(turn++);
    stop.record(stream);
    return stop.seconds_since(start) / passes;
  };
  int passes = static_cast<int>(std::clamp(3e-3 / time_batch(2), 2.0, 200.0));
  std::array<double, 9> batches;
  std::generate(batches.begin(), batches.end(), [&] { return time_batch(passes); });
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2];
}

__global__ void fill_with_noise(uint32_t *words, size_t count) {
  size_t threads = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += threads) {
    uint64_t mixed = (i + 1) * 0x9e3779b97f4a7c15;
    words[i] = static_cast<uint32_t>((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32);
  }
}

// Frames of noise that take turns, and together fill `total` bytes or more.
class Frames {
public:
  Frames(cudaStream_t stream, CmMemoryKind kind, size_t size, size_t total)
      : memory_(kind), words_((size + 511) / 512 * 128), count_(total / (4 * words_) + 2),
        first_(memory_.reserve<uint32_t>(words_ * count_)) {
    fill_with_noise<<<1024, 256, 0, stream>>>(first_, words_ * count_);
    check(cudaStreamSynchronize(stream), "fill frames with noise");
  }

  uint32_t *operator[](size_t turn) const { return first_ + turn % count_ * words_; }

private:
  cm::Scratch memory_;
  size_t words_, count_;
  uint32_t *first_;
};

void copy(void *to, const void *from, size_t size, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream), "copy");
}

double time_copy(cudaStream_t stream, CmMemoryKind source, size_t size, size_t total) {
  Frames from(stream, source, size, total), to(stream, CM_MEMORY_DEVICE, size, total);
  return median_seconds(stream, [&](size_t turn) { copy(to[turn], from[turn], size, stream); });
}

// `call(scratch, its size, frame)` is one of CUB's, which only gives the size where it has no
// scratch.
template <typename T, typename Call>
double time_cub(cudaStream_t stream, size_t size, Call call) {
  Frames from(stream, CM_MEMORY_DEVICE, size, past_cache);
  cm::Scratch scratch;
  size_t bytes = 0;
  check(call(nullptr, bytes, reinterpret_cast<const T *>(from[0])), "size CUB's scratch");
  char *memory = scratch.reserve<char>(bytes);
  return median_seconds(stream, [&](size_t turn) {
    check(call(memory, bytes, reinterpret_cast<const T *>(from[turn])), "run CUB");
  });
}

double time_cub_sum(cudaStream_t stream, size_t size) {
  cm::Scratch result;
  auto *sum = result.reserve<uint32_t>(1);
  return time_cub<uint32_t>(stream, size, [&](void *memory, size_t &bytes, const uint32_t *from) {
    return cub::DeviceReduce::Sum(memory, bytes, from, sum, size / 4, stream);
  });
}

template <typename T>
double time_cub_histogram(cudaStream_t stream, size_t size) {
  constexpr int bins = 1 << 8 * sizeof(T);
  cm::Scratch result;
  auto *counts = result.reserve<unsigned>(bins);
  return time_cub<T>(stream, size, [&](void *memory, size_t &bytes, const T *from) {
    return cub::DeviceHistogram::HistogramEven(memory, bytes, from, counts, bins + 1, 0, bins,
                                               static_cast<int>(size / sizeof(T)), stream);
  });
}

template <typename T>
double time_cub_sort(cudaStream_t stream, size_t size) {
  auto count = static_cast<int>(size / sizeof(T));
  cm::Scratch result;
  T *sorted = result.reserve<T>(count);
  return time_cub<T>(stream, size, [&](void *memory, size_t &bytes, const T *from) {
    return cub::DeviceRadixSort::SortKeys(memory, bytes, from, sorted, count, 0, 8 * sizeof(T),
                                          stream);
  });
}

// Each upload starts after the download two passes before it, so the two directions keep pace and
// neither idles.
double time_two_way(cm::DirectLane &lane, size_t size) {
  CmStatus status;
  const CmBackend &backend = *lane.device->backend;
  std::unique_ptr<CmLane, void (*)(CmLane *)> second(backend.lane_new(lane.device, &status),
                                                     backend.lane_free);
  if (!second)
    throw cm::Failure{status};
  cudaStream_t up = lane.stream(), down = static_cast<cm::DirectLane &>(*second).stream();
  Frames sent(up, CM_MEMORY_PINNED, size, 0), received(up, CM_MEMORY_PINNED, size, 0);
  Frames device(up, CM_MEMORY_DEVICE, size, 0);
  Event uploaded;
  std::array<Event, 2> downloaded;
  double seconds = median_seconds(up, [&](size_t turn) {
    downloaded[turn % 2].hold(up);
    copy(device[turn], sent[turn], size, up);
    uploaded.record(up);
    uploaded.hold(down);
    copy(received[turn], device[turn], size, down);
    downloaded[turn % 2].record(down);
  });
  check(cudaStreamSynchronize(down), "finish the downloads");
  return seconds;
}

double time_pageable_upload(cudaStream_t stream, size_t size) {
  constexpr size_t count = 8;
  Frames device(stream, CM_MEMORY_DEVICE, size, 0);
  std::vector<char> host(count * size);
  for (size_t i = 0; i < count; i++)
    copy(&host[i * size], device[i], size, stream);
  return median_seconds(
      stream, [&](size_t turn) { copy(device[turn], &host[turn % count * size], size, stream); });
}

double time_ceiling(cm::DirectLane &lane, BenchCeiling ceiling, size_t size) {
  switch (ceiling) {
  case BENCH_DEVICE_COPY:
    return time_copy(lane.stream(), CM_MEMORY_DEVICE, size, past_cache);
  case BENCH_CUB_SUM:
    return time_cub_sum(lane.stream(), size);
  case BENCH_PINNED_UPLOAD:
    return time_copy(lane.stream(), CM_MEMORY_PINNED, size, 0);
  case BENCH_TWO_WAY:
    return time_two_way(lane, size);
  case BENCH_CUB_HISTOGRAM_8:
    return time_cub_histogram<uint8_t>(lane.stream(), size);
  case BENCH_CUB_HISTOGRAM_16:
    return time_cub_histogram<uint16_t>(lane.stream(), size);
  case BENCH_CUB_SORT_16:
    return time_cub_sort<uint16_t>(lane.stream(), size);
  case BENCH_CUB_SORT_32:
    return time_cub_sort<uint32_t>(lane.stream(), size);
  case BENCH_CUB_SORT_64:
    return time_cub_sort<uint64_t>(lane.stream(), size);
  case BENCH_PAGEABLE_UPLOAD:
    break;
  }
  return time_pageable_upload(lane.stream(), size);
}

} // namespace

bool bench_time_jobs(CmLane *lane, const CmOperationInfo *operation, void *const *jobs, int n_jobs,
                     double *seconds, CmStatus *status) {
  return cm::caught(status, [&] {
    cm::LaneScope scope(*static_cast<cm::DirectLane *>(lane));
    *seconds = median_seconds(static_cast<cm::DirectLane *>(lane)->stream(), [&](size_t turn) {
      if (!lane->device->backend->launch(lane, operation, jobs[turn % n_jobs], status))
        throw cm::Failure{*status};
    });
  });
}

bool bench_time_ceiling(CmLane *lane, BenchCeiling ceiling, size_t size, double *seconds,
                        CmStatus *status) {
  return cm::caught(status, [&] {
    cm::LaneScope scope(*static_cast<cm::DirectLane *>(lane));
    *seconds = time_ceiling(*static_cast<cm::DirectLane *>(lane), ceiling, size);
  });
}

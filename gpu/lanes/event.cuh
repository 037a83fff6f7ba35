// Points in a stream, and how the host waits for them.
#pragma once

#include <atomic>
#include <memory>

#include "gpu/driver.cuh"

namespace cm {

// How long one owner's waits have lasted, which decides whether its next is worth spinning for.
struct Patience {
  std::atomic<int64_t> usual_nanoseconds{0};
};

// A CUDA event whose recordings are numbered from 1. One thread records it, and any may wait.
class Event {
public:
  explicit Event(const CmDevice *device);
  Event(const Event &) = delete;
  Event &operator=(const Event &) = delete;
  ~Event();

  uint64_t recorded() const { return recorded_.load(std::memory_order_acquire); }
  bool is_known_past(uint64_t number) const {
    return passed_.load(std::memory_order_acquire) >= number;
  }

  // The rest want the context current.
  uint64_t record(cudaStream_t stream);
  void hold_back(cudaStream_t stream) const;
  bool has_passed(uint64_t number);
  void wait(uint64_t number, Patience &patience);

private:
  void note_passed(uint64_t number);

  const CmDevice *device_;
  cudaEvent_t handle_ = nullptr;
  std::atomic<uint64_t> recorded_{0}, passed_{0};
};

// One recording. Its event is only ever recorded again later in the same stream.
struct Moment {
  std::shared_ptr<Event> event; // null for one that is long past
  uint64_t number = 0;

  bool is_recorded() const { return !event || event->recorded() >= number; }
  bool is_known_past() const { return !event || event->is_known_past(number); }
};

} // namespace cm

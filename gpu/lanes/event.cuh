// Points in a stream, and how the host waits for them.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "gpu/lane.cuh"

namespace cm {

// Every device of the back end is one of these.
struct OpenDevice : Device {
  mutable std::atomic<int> busy_streams{0}; // with work that nobody has seen finish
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

  // Counts its stream as busy until a recording is seen to pass.
  void expect();

  // The rest want the context current.
  uint64_t record(cudaStream_t stream);
  void hold_back(cudaStream_t stream) const;
  void wait(uint64_t number);

private:
  using Clock = std::chrono::steady_clock;

  bool has_passed(uint64_t number);
  void stop_expecting();

  const OpenDevice &device_;
  std::atomic<bool> is_expected_{false};
  cudaEvent_t handle_ = nullptr;
  std::atomic<uint64_t> recorded_{0}, passed_{0};
  std::atomic<Clock::duration> last_wait_{Clock::duration::zero()};
};

// One recording. Its event is only ever recorded again later in the same stream.
struct Moment {
  std::shared_ptr<Event> event; // null for one that is long past
  uint64_t number = 0;

  bool is_recorded() const { return !event || event->recorded() >= number; }
  bool is_known_past() const { return !event || event->is_known_past(number); }
};

} // namespace cm

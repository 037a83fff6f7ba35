#include "gpu/lanes/event.cuh"

#include <algorithm>
#include <thread>

namespace cm {

Event::Event(const CmDevice *device) : device_(*static_cast<const OpenDevice *>(device)) {
  check(cudaEventCreateWithFlags(&handle_, cudaEventDisableTiming), "create an event");
}

Event::~Event() {
  stop_expecting();
  quietly(&device_, [&] { cudaEventDestroy(handle_); });
}

void Event::expect() {
  if (!is_expected_.load(std::memory_order_relaxed) && !is_expected_.exchange(true))
    device_.busy_streams++;
}

void Event::stop_expecting() {
  if (is_expected_.exchange(false))
    device_.busy_streams--;
}

uint64_t Event::record(cudaStream_t stream) {
  check(cudaEventRecord(handle_, stream), "record an event");
  return recorded_.fetch_add(1, std::memory_order_release) + 1;
}

void Event::hold_back(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, handle_), "wait for an event");
}

bool Event::has_passed(uint64_t number) {
  if (is_known_past(number))
    return true;
  cudaError_t state = cudaEventQuery(handle_);
  if (state == cudaErrorNotReady)
    return false;
  check(state, "finish a frame");
  stop_expecting();
  uint64_t known = passed_.load(std::memory_order_relaxed);
  while (known < number && !passed_.compare_exchange_weak(known, number)) {
  }
  return true;
}

// The shortest sleep lasts about 55 us and costs 5 us of CPU time. A blocking event wakes as late,
// for ten times that. Waking late costs nothing where many streams keep the device busy. Those of
// one element often end together and would leave it idle: then the steps are shorter, and the wait
// spins around the time that the last one took.
void Event::wait(uint64_t number) {
  using namespace std::chrono_literals;
  const Clock::time_point start = Clock::now();
  const Clock::duration due = last_wait_.load(std::memory_order_relaxed);
  while (!has_passed(number)) {
    bool is_urgent = device_.busy_streams.load(std::memory_order_relaxed) <= CM_MAX_FLUSHES;
    Clock::duration waited = Clock::now() - start;
    if (waited > 40us && !(is_urgent && std::chrono::abs(waited - due) < 100us))
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / (is_urgent ? 32 : 4), 1ms));
  }
  last_wait_.store(Clock::now() - start, std::memory_order_relaxed);
}

} // namespace cm

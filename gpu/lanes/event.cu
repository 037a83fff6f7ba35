#include "gpu/lanes/event.cuh"

#include <algorithm>
#include <chrono>

namespace cm {
namespace {

constexpr int64_t longest_spin = 150'000; // ns
constexpr int most_spinners = 2;          // in the process

std::atomic<int> spinners;

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Spinner {
  const bool is_allowed = spinners.fetch_add(1, std::memory_order_relaxed) < most_spinners;

  ~Spinner() { spinners.fetch_sub(1, std::memory_order_relaxed); }
};

} // namespace

Event::Event(const CmDevice *device) : device_(device) {
  check(cudaEventCreateWithFlags(&handle_, cudaEventDisableTiming | cudaEventBlockingSync),
        "create an event");
}

Event::~Event() {
  quietly(device_, [&] { cudaEventDestroy(handle_); });
}

uint64_t Event::record(cudaStream_t stream) {
  check(cudaEventRecord(handle_, stream), "record an event");
  return recorded_.fetch_add(1, std::memory_order_release) + 1;
}

void Event::hold_back(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, handle_), "wait for an event");
}

void Event::note_passed(uint64_t number) {
  uint64_t known = passed_.load(std::memory_order_relaxed);
  while (known < number && !passed_.compare_exchange_weak(known, number)) {
  }
}

bool Event::has_passed(uint64_t number) {
  if (is_known_past(number))
    return true;
  cudaError_t state = cudaEventQuery(handle_);
  if (state == cudaErrorNotReady)
    return false;
  check(state, "finish a frame");
  note_passed(number);
  return true;
}

void Event::wait(uint64_t number, Patience &patience) {
  int64_t start = now(), usual = patience.usual_nanoseconds.load(std::memory_order_relaxed);
  bool passed = has_passed(number);
  if (!passed && usual < 2 * longest_spin) {
    Spinner spinner;
    while (spinner.is_allowed && !passed && now() - start < longest_spin)
      passed = has_passed(number);
  }
  if (!passed) {
    check(cudaEventSynchronize(handle_), "finish a frame");
    note_passed(number);
  }
  int64_t lasted = std::min(now() - start, 4 * longest_spin);
  patience.usual_nanoseconds.store(usual + (lasted - usual) / 4, std::memory_order_relaxed);
}

} // namespace cm

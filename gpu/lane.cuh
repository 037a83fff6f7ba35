// What an operation gets from the CUDA back end: a stream, the device's limits and scratch memory.
#pragma once

#include <memory>
#include <new>
#include <vector>

#include "caps/ops/list.h"
#include "gpu/driver.cuh"

namespace cm {

struct Device : CmDevice {
  int multiprocessors;
  int shared_bytes; // the most that one block can opt in to
  int architecture; // 90 for compute capability 9.0
  int compiled_for; // the same of the code that it runs, which may be older
};

// Memory that an operation keeps between frames. It only grows: a new frame size gets new lanes.
// Pinned memory is mapped: kernels can write results straight into it.
class Scratch {
public:
  explicit Scratch(CmMemoryKind kind = CM_MEMORY_DEVICE) : kind_(kind) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch();

  // The contents last until a larger count is asked for.
  template <typename T>
  T *reserve(size_t count) {
    return static_cast<T *>(reserve_bytes(count * sizeof(T)));
  }

private:
  void *reserve_bytes(size_t size);

  CmMemoryKind kind_;
  void *memory_ = nullptr;
  size_t size_ = 0;
};

// What one operation keeps in a lane.
struct State {
  virtual ~State() = default;
};

struct Lane : CmLane {
  cudaStream_t stream = nullptr;
  cudaEvent_t foreign = nullptr;            // marks someone else's stream
  std::vector<std::unique_ptr<State>> kept; // one of each type

  const Device &gpu() const { return *static_cast<const Device *>(device); }

  template <typename S>
  S &state() {
    for (const std::unique_ptr<State> &each : kept) {
      if (S *found = dynamic_cast<S *>(each.get()))
        return *found;
    }
    return static_cast<S &>(*kept.emplace_back(std::make_unique<S>()));
  }
};

// Makes a device's context current, and the caller's again afterwards.
class ContextScope {
public:
  explicit ContextScope(const CmDevice *device);
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope();
};

template <typename Body>
bool guarded(const CmDevice *device, CmStatus *status, Body body) {
  try {
    ContextScope scope(device);
    body();
    return true;
  } catch (const Failure &failure) {
    *status = failure.status;
    return false;
  } catch (const std::bad_alloc &) {
    return cm_fail(status, CM_ERROR_MEMORY, "out of host memory");
  }
}

// One operation's part of CmBackend's entries of these names. `collect` may be null.
struct CmKernel {
  bool (*launch)(CmLane *lane, void *job, CmStatus *status);
  bool (*collect)(CmLane *lane, void *job, CmStatus *status);
};

// Adapts `void step(Lane &, Job &)` to an entry of a CmKernel.
template <typename Job, void (*step)(Lane &, Job &)>
bool entry(CmLane *lane, void *job, CmStatus *status) {
  return guarded(lane->device, status,
                 [&] { step(*static_cast<Lane *>(lane), *static_cast<Job *>(job)); });
}

#define CM_DECLARE_KERNEL(name, Job) extern const CmKernel name##_kernel;
CM_OPERATIONS(CM_DECLARE_KERNEL)

} // namespace cm

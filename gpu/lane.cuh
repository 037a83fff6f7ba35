// What an operation gets from the CUDA back end: a queue, the device's limits and scratch memory.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "caps/ops/list.h"
#include "gpu/driver.cuh"

namespace cm {

struct Device : CmDevice {
  int multiprocessors;
  int shared_bytes; // the most that one block can opt in to
  int compiled_for; // of the code that it runs: 90 for compute capability 9.0
};

// The most that a kernel with dynamic shared memory may declare besides.
constexpr int static_shared_bytes = 1024;
constexpr size_t most_parameters = 16, argument_alignment = 16;

struct Grid {
  int64_t blocks;
  dim3 threads;
  int shared_bytes = 0;
  unsigned rows = 1; // of `blocks` each
};

// A kernel that starts early is set up while the one before it runs, which hides the gap between
// the two. It must call await_predecessor() before it touches memory that any kernel writes.
// The blocks of one that starts together, at most one for each multiprocessor, all run at once and
// may wait for each other.
enum class Start { in_turn, early, together };

// The `__global__` functions of a kernel, which kernel.cuh makes.
struct Entries {
  const void *alone = nullptr;
  // Finds each of its parameters in the arguments; null where they are its only one.
  void (*list)(void *arguments, void **addresses) = nullptr;
  const void *shared = nullptr; // if any, takes an array of arguments and their count
  const void *state = nullptr;  // if any, that one takes the frames in order
};

struct Launch {
  Entries entries;
  Grid grid;
  Start start;
  size_t size; // of the arguments
};

// Memory that an operation keeps between frames, taken from the lane that is in scope. It only
// grows: a new frame size gets new lanes. Pinned memory is mapped: kernels can write results
// straight into it.
class Scratch {
public:
  explicit Scratch(CmMemoryKind kind = CM_MEMORY_DEVICE) : kind_(kind) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

  // The contents last until a larger count is asked for.
  template <typename T>
  T *reserve(size_t count) {
    if (!memory_ || count * sizeof(T) > size_)
      grow(count * sizeof(T));
    return static_cast<T *>(memory_.get());
  }

private:
  void grow(size_t size);

  CmMemoryKind kind_;
  std::shared_ptr<void> memory_;
  size_t size_ = 0;
};

// What one operation keeps in a lane.
struct State {
  virtual ~State() = default;
};

// Runs what it is given in order. A member of a group does so only at the next flush.
class Lane : public CmLane {
public:
  Lane(CmDevice *owner, bool member) : CmLane{owner}, is_member(member) {}
  Lane(const Lane &) = delete;
  Lane &operator=(const Lane &) = delete;
  virtual ~Lane() = default;

  // Its frames may share their launches, and then fill the device together. A plan can depend on
  // this only where the results do not.
  const bool is_member;

  const Device &gpu() const { return *static_cast<const Device *>(device); }

  template <typename S>
  S &state() {
    static char key;
    for (const Kept &each : kept_) {
      if (each.key == &key)
        return static_cast<S &>(*each.state);
    }
    return static_cast<S &>(*kept_.emplace_back(Kept{&key, std::make_unique<S>()}).state);
  }

  virtual void launch(const Launch &launch, const void *arguments) = 0;
  virtual void copy(const CmCopy &copy) = 0;
  void copy(void *to, const void *from, size_t bytes) { copy({to, from, bytes, 1, 0, 0}); }
  // Of pageable memory, which has been read when this returns.
  virtual void upload(void *to, const void *from, size_t bytes) = 0;
  virtual void clear(void *memory, size_t bytes) = 0;
  // For whatever else needs a stream. It may be called later, on another thread.
  virtual void in_turn(std::function<void(cudaStream_t)> queue) = 0;
  // Returns when all of that is done.
  virtual void finish() = 0;

  // Replaces a scratch, whose memory must outlast the work that is queued.
  virtual void renew(std::shared_ptr<void> &memory, size_t old_size, CmMemoryKind kind,
                     size_t size) = 0;

private:
  struct Kept {
    const void *key; // one for each type
    std::unique_ptr<State> state;
  };

  std::vector<Kept> kept_;
};

// Makes a lane the source of this thread's scratch, and its context current. A member only records,
// and needs no context: an operation that calls CUDA itself opens a ContextScope.
class LaneScope {
public:
  explicit LaneScope(Lane &lane);
  LaneScope(const LaneScope &) = delete;
  LaneScope &operator=(const LaneScope &) = delete;
  ~LaneScope();

private:
  std::optional<ContextScope> context_;
  Lane *outer_;
};

// One operation's part of CmBackend's entries of these names. `collect` may be null.
struct CmKernel {
  void (*launch)(Lane &lane, void *job);
  void (*collect)(Lane &lane, void *job);
};

// Adapts `void step(Lane &, Job &)` to an entry of a CmKernel.
template <typename Job, void (*step)(Lane &, Job &)>
void entry(Lane &lane, void *job) {
  step(lane, *static_cast<Job *>(job));
}

#define CM_DECLARE_KERNEL(name, Job) extern const CmKernel name##_kernel;
CM_OPERATIONS(CM_DECLARE_KERNEL)

} // namespace cm

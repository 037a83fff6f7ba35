// What the back end's table needs of a lane, beyond what operations do.
#pragma once

#include <mutex>

#include "gpu/lane.cuh"
#include "gpu/lanes/event.cuh"

namespace cm {

// Where a fence was signalled.
struct Mark {
  virtual ~Mark() = default;

  // Returns once the work before it is on its way to the device.
  virtual Moment sent() { return moment; }

  Moment moment;
};

class Queue : public Lane {
public:
  using Lane::Lane;

  virtual std::shared_ptr<Mark> signal() = 0;
  virtual void await(const std::shared_ptr<Mark> &mark) = 0;
  virtual void await_stream(cudaStream_t stream) = 0;

  size_t scratch_size = 0;
};

} // namespace cm

struct CmFence {
  std::mutex lock;
  std::shared_ptr<cm::Mark> mark; // null until it is signalled
};

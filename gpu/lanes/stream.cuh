// A CUDA stream, and the driver's calls that queue work on it. All want its context current.
#pragma once

#include "gpu/lane.cuh"
#include "gpu/lanes/event.cuh"

namespace cm {

inline bool is_one_run(const CmCopy &copy) {
  return copy.rows == 1 || (copy.to_stride == copy.bytes && copy.from_stride == copy.bytes);
}

class Stream {
public:
  explicit Stream(const CmDevice *device);
  Stream(const Stream &) = delete;
  Stream &operator=(const Stream &) = delete;
  ~Stream();

  cudaStream_t handle() const { return handle_; }

  void launch(const Launch &launch, const void *arguments) const;
  // For `count` frames, whose arguments are an array on the device.
  void launch_shared(const Launch &launch, const char *arguments, int count) const;
  void copy(const CmCopy &copy) const;
  void clear(void *memory, size_t bytes) const;
  void await(const Moment &moment) const;
  // All that is queued on someone else's stream.
  void await(cudaStream_t other);

private:
  void send(const void *function, const Launch &launch, unsigned layers, void **parameters) const;

  const Device &device_;
  cudaStream_t handle_ = nullptr;
  std::unique_ptr<Event> foreign_;
};

} // namespace cm

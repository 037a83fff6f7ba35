// A lane with a stream of its own, to which all work goes at once.
#pragma once

#include "gpu/lanes/queue.cuh"
#include "gpu/lanes/stream.cuh"

namespace cm {

class DirectLane final : public Queue {
public:
  // Wants the context current.
  explicit DirectLane(CmDevice *owner);

  cudaStream_t stream() const { return stream_.handle(); }

  using Lane::copy;
  void launch(const Launch &launch, const void *arguments) override;
  void copy(const CmCopy &copy) override;
  void upload(void *to, const void *from, size_t bytes) override;
  void clear(void *memory, size_t bytes) override;
  void in_turn(std::function<void(cudaStream_t)> queue) override;
  void finish() override;
  void renew(std::shared_ptr<void> &memory, size_t old_size, CmMemoryKind kind,
             size_t size) override;
  std::shared_ptr<Mark> signal() override;
  void await(const std::shared_ptr<Mark> &mark) override;
  void await_stream(cudaStream_t stream) override;

private:
  Stream stream_;
  Event finished_;
  std::shared_ptr<Event> signalled_;
};

} // namespace cm

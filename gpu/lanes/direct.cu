#include "gpu/lanes/direct.cuh"

#include "gpu/lanes/allocations.cuh"

namespace cm {

DirectLane::DirectLane(CmDevice *owner) : Queue(owner, false), stream_(owner), finished_(owner) {}

void DirectLane::launch(const Launch &launch, const void *arguments) {
  finished_.expect();
  stream_.launch(launch, arguments);
}

void DirectLane::copy(const CmCopy &copy) {
  ContextScope scope(device);
  finished_.expect();
  stream_.copy(copy);
}

// CUDA has read pageable memory by the time its call returns.
void DirectLane::upload(void *to, const void *from, size_t bytes) {
  copy(to, from, bytes);
}

void DirectLane::clear(void *memory, size_t bytes) {
  stream_.clear(memory, bytes);
}

void DirectLane::in_turn(std::function<void(cudaStream_t)> queue) {
  queue(stream());
}

void DirectLane::finish() {
  ContextScope scope(device);
  finished_.wait(finished_.record(stream()));
}

// Freeing waits for the device.
void DirectLane::renew(std::shared_ptr<void> &memory, size_t old_size, CmMemoryKind kind,
                       size_t size) {
  memory.reset();
  scratch_size -= old_size;
  memory = shared_memory(device, kind, size);
  scratch_size += size;
}

std::shared_ptr<Mark> DirectLane::signal() {
  ContextScope scope(device);
  if (signalled_.use_count() != 1) // an earlier mark keeps its place
    signalled_ = std::make_shared<Event>(device);
  auto mark = std::make_shared<Mark>();
  mark->moment = {signalled_, signalled_->record(stream())};
  return mark;
}

void DirectLane::await(const std::shared_ptr<Mark> &mark) {
  ContextScope scope(device);
  stream_.await(mark->sent());
}

void DirectLane::await_stream(cudaStream_t stream) {
  ContextScope scope(device);
  stream_.await(stream);
}

} // namespace cm

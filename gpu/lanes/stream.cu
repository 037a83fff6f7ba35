#include "gpu/lanes/stream.cuh"

namespace cm {

Stream::Stream(const CmDevice *device) : device_(*static_cast<const Device *>(device)) {
  // A blocking stream would take turns with everyone who uses the default one.
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "create a stream");
}

Stream::~Stream() {
  quietly(&device_, [&] {
    cudaStreamSynchronize(handle_);
    cudaStreamDestroy(handle_);
  });
}

void Stream::send(const void *function, const Launch &launch, unsigned layers, bool early,
                  void **parameters) const {
  constexpr int shared_without_asking = 48 << 10;
  const Grid &grid = launch.grid;
  if (grid.shared_bytes > shared_without_asking - static_shared_bytes)
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               device_.shared_bytes - static_shared_bytes),
          "enlarge a kernel's shared memory");

  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t configuration{};
  configuration.gridDim = dim3(static_cast<unsigned>(grid.blocks), grid.rows, layers);
  configuration.blockDim = grid.threads;
  configuration.dynamicSmemBytes = grid.shared_bytes;
  configuration.stream = handle_;
  configuration.attrs = &overlap;
  configuration.numAttrs = early && device_.compiled_for >= 90 ? 1 : 0;
  check(cudaLaunchKernelExC(&configuration, function, parameters), "launch a kernel");
}

void Stream::launch(const Launch &launch, const void *arguments) const {
  void *parameters[most_parameters] = {const_cast<void *>(arguments)};
  if (launch.entries.list != nullptr)
    launch.entries.list(parameters[0], parameters);
  send(launch.entries.alone, launch, 1, launch.start == Start::early, parameters);
}

// Never early: the kernel before it may be the one that brings its arguments.
void Stream::launch_shared(const Launch &launch, const void *arguments, int count) const {
  void *parameters[] = {static_cast<void *>(&arguments), &count};
  send(launch.entries.shared, launch, launch.entries.state != nullptr ? 1 : count, false,
       parameters);
}

void Stream::copy(const CmCopy &copy) const {
  check(is_one_run(copy) ? cudaMemcpyAsync(copy.to, copy.from, copy.bytes * copy.rows,
                                           cudaMemcpyDefault, handle_)
                         : cudaMemcpy2DAsync(copy.to, copy.to_stride, copy.from, copy.from_stride,
                                             copy.bytes, copy.rows, cudaMemcpyDefault, handle_),
        "copy a frame");
}

void Stream::clear(void *memory, size_t bytes) const {
  check(cudaMemsetAsync(memory, 0, bytes, handle_), "clear memory");
}

void Stream::await(const Moment &moment) const {
  if (!moment.is_known_past())
    moment.event->hold_back(handle_);
}

void Stream::await(cudaStream_t other) {
  if (!foreign_)
    foreign_ = std::make_unique<Event>(&device_);
  foreign_->record(other);
  foreign_->hold_back(handle_);
}

} // namespace cm

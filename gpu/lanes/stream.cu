#include "gpu/lanes/stream.cuh"

#include <algorithm>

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

void Stream::send(const void *function, const Launch &launch, unsigned layers,
                  void **parameters) const {
  constexpr int shared_without_asking = 48 << 10;
  const Grid &grid = launch.grid;
  if (grid.shared_bytes > shared_without_asking - static_shared_bytes)
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               device_.shared_bytes - static_shared_bytes),
          "enlarge a kernel's shared memory");

  cudaLaunchAttribute start{};
  if (launch.start == Start::together) {
    start.id = cudaLaunchAttributeCooperative;
    start.val.cooperative = 1;
  } else if (launch.start == Start::early && device_.compiled_for >= 90) {
    start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    start.val.programmaticStreamSerializationAllowed = 1;
  }
  cudaLaunchConfig_t configuration{};
  configuration.gridDim = dim3(static_cast<unsigned>(grid.blocks), grid.rows, layers);
  configuration.blockDim = grid.threads;
  configuration.dynamicSmemBytes = grid.shared_bytes;
  configuration.stream = handle_;
  configuration.attrs = &start;
  configuration.numAttrs = start.id != cudaLaunchAttributeIgnore ? 1 : 0;
  check(cudaLaunchKernelExC(&configuration, function, parameters), "launch a kernel");
}

void Stream::launch(const Launch &launch, const void *arguments) const {
  void *parameters[most_parameters] = {const_cast<void *>(arguments)};
  if (launch.entries.list != nullptr)
    launch.entries.list(parameters[0], parameters);
  send(launch.entries.alone, launch, 1, parameters);
}

void Stream::launch_shared(const Launch &launch, const char *arguments, int count) const {
  constexpr int most_layers = 65535;
  bool in_order = launch.entries.state != nullptr;
  int64_t most = in_order ? count
                 : launch.start == Start::together
                     ? device_.multiprocessors / (launch.grid.blocks * launch.grid.rows)
                     : most_layers;
  while (count > 0) {
    auto frames = static_cast<int>(std::min<int64_t>(count, most));
    void *parameters[] = {static_cast<void *>(&arguments), &frames};
    send(launch.entries.shared, launch, in_order ? 1 : frames, parameters);
    arguments += frames * launch.size;
    count -= frames;
  }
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

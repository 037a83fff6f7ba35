# What the benchmark's Python loads: both back ends, and with CUDA its timers and ceilings.
bench_sources = files('native/codec.c', 'native/host.c', 'native/lanes.c', 'native/regions.c')
bench_sources += files('native/radial.c')
if have_cuda
  bench_sources += compile_cuda.process('native/timing.cu')
endif
shared_module('bench', bench_sources,
  dependencies: [cpu, gpu], link_args: '-Wl,--exclude-libs,libcudart_static.a')

# Programs that cases run by name, with Bench.program().
executable('chunks', 'native/chunks.c', include_directories: root, dependencies: gstreamer)
executable('replay', 'native/replay.c', include_directories: root, dependencies: gstreamer)
executable('readstack', 'native/readstack.c', dependencies: gstreamer)
executable('stream', 'native/stream.c', include_directories: root, dependencies: gstreamer)
executable('element', 'native/element.c', include_directories: root,
  dependencies: [gstreamer, dependency('gstreamer-check-1.0', include_type: 'system')])
if have_cuda
  executable('bare', compile_cuda.process('native/bare.cu'), dependencies: cuda_runtime,
    link_language: 'c')
endif
if have_dectris
  executable('loopback', 'native/loopback.c', include_directories: root,
    dependencies: [gstreamer, zmq])
endif

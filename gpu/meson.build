nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()

if have_cuda
  # nvcc names its toolkit, wherever that or a link to it was put. Debian's and Ubuntu's name none,
  # since their libraries lie where the linker looks anyway.
  cuda_home = run_command('sh', '-c',
    '"$0" --dryrun -c -x cu /dev/null 2>&1 | sed -n \'s/^#\$ TOP=//p\'', nvcc.full_path(),
    check: true).stdout().strip()
  cuda_libraries = []
  cuda_target = cuda_home / 'targets' / host_machine.cpu_family() + '-linux'
  foreach prefix : cuda_home == '' ? [] : [cuda_target, cuda_home]
    cuda_libraries += [prefix / 'lib64', prefix / 'lib']
  endforeach

  # A GPU that is newer than this nvcc runs the PTX of the last architecture.
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  architectures = []
  foreach architecture : get_option('architectures')
    if 'sm_' + architecture in known
      architectures += architecture
    else
      message('Architecture @0@ is left out, since this nvcc does not know it'.format(architecture))
    endif
  endforeach
  if architectures.length() == 0
    error('This nvcc knows none of -Darchitectures, only ' + ' '.join(known).replace('sm_', ''))
  endif
  summary('CUDA architectures', ' '.join(architectures))

  # Meson's own CUDA support links the runtime dynamically, so nvcc only compiles.
  # A kernel is compiled once for a lone frame and once for shared launches. If nvcc chose which
  # products to fuse with a sum, the two would round differently: the code says fma() where it counts.
  nvcc_arguments = ['-std=c++17', '-O3', '-fmad=false', '-lineinfo', '--expt-relaxed-constexpr',
    '-I' + meson.project_source_root(), '-Xfatbin=-compress-all',
    '-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off,-Wall,-Wextra,-Wno-unused-parameter']
  foreach architecture : architectures
    nvcc_arguments += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
  endforeach
  nvcc_arguments += '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[-1])
  if get_option('werror')
    nvcc_arguments += ['-Werror=all-warnings', '-Xcompiler=-Werror']
  endif
  compile_cuda = generator(nvcc, output: '@BASENAME@.o', depfile: '@BASENAME@.d',
    arguments: nvcc_arguments + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])

  cuda_runtime = declare_dependency(dependencies: [
    cc.find_library('cudart_static', dirs: cuda_libraries, static: true),
    cc.find_library('stdc++'), cc.find_library('dl'), cc.find_library('rt'), threads])
  gpu_library = static_library('gpu', compile_cuda.process(
      'backend.cu',
      'beam.cu',
      'blockdist.cu',
      'decode.cu',
      'blockdist/all_pairs.cu',
      'blockdist/distinct.cu',
      'blockdist/merged.cu',
      'distribution/counted.cu',
      'distribution/histogram.cu',
      'distribution/merge_sort.cu',
      'distribution/percentiles.cu',
      'distribution/radix_sort.cu',
      'distribution/sample_sort.cu',
      'distribution/selection.cu',
      'distribution/sorted.cu',
      'driver.cu',
      'filter.cu',
      'filter/bin.cu',
      'filter/linear.cu',
      'filter/long.cu',
      'filter/median.cu',
      'filter/smooth.cu',
      'lane.cu',
      'lanes/allocations.cu',
      'lanes/channel.cu',
      'lanes/direct.cu',
      'lanes/event.cu',
      'lanes/gather.cu',
      'lanes/group.cu',
      'lanes/schedule.cu',
      'lanes/stream.cu',
      'map.cu',
      'objects.cu',
      'objects/components.cu',
      'objects/dispersion.cu',
      'objects/otsu.cu',
      'objects/tallies.cu',
      'objects/threshold.cu',
      'pairdist.cu',
      'radial.cu',
      'reduce.cu',
      'temporal.cu',
      'totals/boxes.cu',
      'totals/finish.cu',
      'totals/lists.cu',
      'totals/small.cu',
      'totals/totals.cu',
      'totals/whole_lists.cu',
      'transpose.cu',
      'walk/tile.cu',
      'weighted_sums.cu',
    ),
    link_language: 'cpp', pic: true)
  gpu = declare_dependency(link_with: gpu_library, dependencies: [plain, cuda_runtime])
else
  gpu_library = static_library('gpu', 'stub.c', dependencies: plain, pic: true)
  gpu = declare_dependency(link_with: gpu_library, dependencies: plain)
endif

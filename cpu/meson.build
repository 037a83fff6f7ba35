cpu_levels = {'plain': ['-DCM_PLAIN', '-fno-tree-vectorize']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c', '-mbmi2']
  cpu_levels += {
    'avx2': avx2,
    'avx512': avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl',
      '-mprefer-vector-width=512'],
  }
elif host_machine.cpu_family() == 'aarch64'
  cpu_levels += {'neon': []}
endif

# Neither math flag changes a value; they let choices and square roots be vectorized.
level_libraries = []
foreach level, arguments : cpu_levels
  level_libraries += static_library('cpu-' + level, 'routines/level.c',
    c_args: ['-DCM_ROUTINES=cm_routines_' + level, '-fno-math-errno', '-fno-trapping-math']
      + arguments,
    override_options: ['optimization=3'], dependencies: plain, pic: true)
endforeach

lz4 = dependency('liblz4', required: get_option('lz4'), include_type: 'system')

cpu_library = static_library('cpu',
  'backend.c',
  'beam.c',
  'blockdist.c',
  'collect.c',
  'count.c',
  'counters.c',
  'ecdf.c',
  'executor.c',
  'filter.c',
  'filter/bin.c',
  'filter/linear.c',
  'filter/median.c',
  'filter/strip.c',
  'levels.c',
  'map.c',
  'map_invalid.c',
  'objects.c',
  'objects/components.c',
  'objects/foreground.c',
  'objects/otsu.c',
  'objects/tallies.c',
  'pairdist.c',
  'radial.c',
  'radial_plan.c',
  'reduce.c',
  'sort.c',
  'temporal.c',
  'totals.c',
  'transpose.c',
  'walk.c',
  'weighted_sums.c',
  'workers.c',
  'codec.c', 'decode.c',
  c_args: lz4.found() ? ['-DHAVE_LZ4'] : [],
  link_with: level_libraries, dependencies: [plain, threads, lz4], pic: true)
cpu = declare_dependency(link_with: cpu_library, dependencies: [plain, threads])

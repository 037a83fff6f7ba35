kernel_test = executable('kernel-test',
  'beam.c',
  'blockdist.c',
  'crowd.c',
  'filter.c',
  'inputs.c',
  'main.c',
  'map.c',
  'objects.c',
  'objects_foreground.c',
  'pairdist.c',
  'radial.c',
  'reduce.c',
  'regions.c',
  'decode.c',
  'targets.c',
  'temporal.c',
  'transpose.c',
  'weighted_sums.c',
  c_args: ['-DHAS_LZ4=@0@'.format(lz4.found().to_int()), get_option('plugin') ? '-DWITH_GPU' : []],
  dependencies: get_option('plugin') ? [cpu, gpu, threads] : [cpu, threads])

# A first look. test_kernels.py runs more jobs, and larger ones.
foreach backend : get_option('plugin') ? ['cpu', 'cuda', 'group'] : ['cpu']
  test('kernels-' + backend, kernel_test, args: ['--quick', '--jobs', '40', backend], timeout: 60)
endforeach

if get_option('plugin')
  test('groups', executable('groups-test', 'groups.c', dependencies: [gpu, threads]))
endif

test('figures', executable('figures-test', 'figures.c', dependencies: plain))

test('workers', executable('workers-test', 'workers.c', dependencies: cpu))

test('sort', executable('sort-test', 'sort.c', dependencies: cpu))

test('roots', executable('roots-test', 'roots.c', dependencies: cpu))

test('counts', executable('counts-test', 'counts.c', dependencies: cpu))

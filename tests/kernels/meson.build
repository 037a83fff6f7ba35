executable('kernel-test',
  'blockdist.c', 'inputs.c', 'main.c', 'map.c', 'pairdist.c', 'reduce.c', 'regions.c',
  'transpose.c',
  c_args: get_option('plugin') ? '-DWITH_GPU' : [],
  dependencies: get_option('plugin') ? [cpu, gpu] : [cpu])

test('figures', executable('figures-test', 'figures.c', dependencies: plain))

test('workers', executable('workers-test', 'workers.c', dependencies: cpu))

test('sort', executable('sort-test', 'sort.c', dependencies: cpu))

test('roots', executable('roots-test', 'roots.c', dependencies: cpu))

test('counts', executable('counts-test', 'counts.c', dependencies: cpu))

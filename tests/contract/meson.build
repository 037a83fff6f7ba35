gstreamer_app = dependency('gstreamer-app-1.0', include_type: 'system')
contract_library = static_library('contract',
  'endurance.c',
  'files.c',
  'flow.c',
  'frames.c',
  'gathering.c',
  'lifetime.c',
  'ops/beam.c',
  'ops/blockdist.c',
  'ops/decode.c',
  'ops/filter.c',
  'ops/map.c',
  'ops/objects.c',
  'ops/pairdist.c',
  'ops/radial.c',
  'ops/reduce.c',
  'ops/temporal.c',
  'ops/transpose.c',
  'ops/weighted_sums.c',
  'order.c',
  'pipelines.c',
  'rig.c',
  'subjects.c',
  'suite.c',
  'witness.c',
  dependencies: [gstreamer, gstreamer_app, plain])
contract = declare_dependency(link_with: [contract_library, plugin_library],
  dependencies: [plugin_dependencies, gstreamer_app, libm])

executable('contract-test', 'device.c', 'faults.c', 'simulated.c',
  get_option('b_sanitize') == 'thread' ? 'annotations.c' : [],
  dependencies: [contract, fake], export_dynamic: true)
executable('contract-cuda-test', 'cuda.c', dependencies: [contract, gpu])

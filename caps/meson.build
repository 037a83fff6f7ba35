plain_library = static_library('plain',
  'grow.c',
  'labels.c',
  'ops/blockdist.c',
  'ops/blockdist_columns.c',
  'ops/decode.c',
  'ops/figures.c',
  'ops/map.c',
  'ops/minor_axis.c',
  'ops/objects.c',
  'ops/objects_columns.c',
  'ops/pairdist_columns.c',
  'ops/reduce_columns.c',
  'ops/transpose.c',
  'ops/wide.c',
  'region.c',
  'status.c',
  'tensor.c',
  'type.c',
  'view.c',
  include_directories: root, dependencies: libm, pic: true)
plain = declare_dependency(link_with: plain_library, include_directories: root, dependencies: libm)

gstreamer_caps_sources = files('format.c', 'frame.c', 'stride.c')

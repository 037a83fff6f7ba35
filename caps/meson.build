plain_library = static_library('plain',
  'blockdist.c', 'figures.c', 'grow.c', 'labels.c', 'region.c', 'status.c', 'streak.c',
  'tensor.c', 'type.c', 'view.c', 'wide.c',
  include_directories: root, dependencies: libm, pic: true)
plain = declare_dependency(link_with: plain_library, include_directories: root, dependencies: libm)

gstreamer_caps_sources = files('format.c', 'frame.c')

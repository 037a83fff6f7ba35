plugin_sources += files(
  'named.c',
  'readout.c',
  'regional.c',
  'shapes.c',
  'spec.c',
)

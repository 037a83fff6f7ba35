plugin_sources += files(
  'compile.c',
  'draft.c',
  'from_files.c',
  'named.c',
  'readout.c',
  'regional.c',
  'shapes.c',
  'spec.c',
)

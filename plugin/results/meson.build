plugin_sources += files(
  'condition.c',
  'gap.c',
  'meta.c',
  'origin.c',
  'reading.c',
)
subdir('text')

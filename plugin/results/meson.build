plugin_sources += files(
  'condition.c',
  'gap.c',
  'meta.c',
  'reading.c',
)
subdir('text')

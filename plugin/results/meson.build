plugin_sources += files(
  'condition.c',
  'gap.c',
  'message.c',
  'meta.c',
  'origin.c',
  'reading.c',
  'schema.c',
  'table.c',
)
subdir('text')

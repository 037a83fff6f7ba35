plugin_sources += files(
  'condition.c',
  'declarations.c',
  'expression.c',
  'gap.c',
  'message.c',
  'meta.c',
  'origin.c',
  'projection.c',
  'reading.c',
  'schema.c',
  'table.c',
  'wall_time.c',
)
subdir('text')

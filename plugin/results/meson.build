plugin_sources += files(
  'backlog.c',
  'condition.c',
  'declarations.c',
  'expression.c',
  'gap.c',
  'message.c',
  'meta.c',
  'origin.c',
  'projection.c',
  'schema.c',
  'table.c',
  'trigger.c',
  'wall_time.c',
)
subdir('text')

plugin_sources += files(
  'batch.c',
  'bytes.c',
  'collector.c',
  'columns.c',
  'description.c',
  'entry.c',
  'feed.c',
  'foreign.c',
  'session.c',
  'setting.c',
  'stack.c',
  'tasks.c',
)

plugin_sources += files(
  'analytics.c',
  'bitmap.c',
  'buffer.c',
  'invalid.c',
  'memory.c',
  'metas.c',
  'pin.c',
  'pool.c',
  'unchanged.c',
)

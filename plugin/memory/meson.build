plugin_sources += files(
  'bitmap.c',
  'buffer.c',
  'invalid.c',
  'memory.c',
  'metas.c',
  'pin.c',
  'pool.c',
)

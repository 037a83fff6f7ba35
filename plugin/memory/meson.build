plugin_sources += files(
  'buffer.c',
  'memory.c',
  'metas.c',
  'pin.c',
  'pool.c',
)

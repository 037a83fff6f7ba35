plugin_sources += files(
  'analytics.c',
  'bitmap.c',
  'buffer.c',
  'coding.c',
  'decoder.c',
  'encoded.c',
  'invalid.c',
  'memory.c',
  'metas.c',
  'pin.c',
  'pool.c',
  'unchanged.c',
)

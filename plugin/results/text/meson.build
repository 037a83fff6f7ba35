plugin_sources += files(
  'decimal.cpp',
  'encoder.c',
  'value.c',
)

plugin_sources += files(
  'aligned.c',
  'decimal.cpp',
  'encoder.c',
  'influx.c',
  'json_csv.c',
)

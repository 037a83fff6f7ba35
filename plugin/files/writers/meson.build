plugin_sources += files(
  'pipeline.c',
  'writer.c',
)

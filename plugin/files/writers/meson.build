plugin_sources += files(
  'destination.c',
  'draft.c',
  'pipeline.c',
  'sink.c',
  'writer.c',
)

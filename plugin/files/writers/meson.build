reader_sources += files('../watch.c')
plugin_sources += files(
  'destination.c',
  'draft.c',
  'pipeline.c',
  'sink.c',
  'writer.c',
)

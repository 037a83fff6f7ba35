# All that turns a file into frames or coordinates; the fuzzers build these on their own.
reader_sources = files(
  'activity.c',
  'array.c',
  'bytes.c',
  'channel.c',
  'chunks.c',
  'file.c',
  'format.c',
  'input.c',
  'load.c',
  'location.c',
  'missing.c',
  'poni.c',
  'reader.c',
  'roi.c',
  'roi_record.c',
  'stack.c',
  'values.c',
  'watch.c',
)
subdir('text')
subdir('formats')
subdir('writers')
subdir('hdf5')
plugin_sources += reader_sources + files('ahead.c', 'buffers.c', 'fetch.c', 'settings.c', 'singles.c',
  'timeline.c')

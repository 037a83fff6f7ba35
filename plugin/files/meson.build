# All that turns a file into frames or coordinates; the fuzzers build these on their own.
reader_sources = files('array.c', 'input.c', 'load.c', 'reader.c')
subdir('text')
subdir('formats')
subdir('writers')
plugin_sources += reader_sources + files('buffers.c', 'settings.c')

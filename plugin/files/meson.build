plugin_sources += files('array.c', 'buffers.c', 'input.c', 'load.c', 'npy.c', 'raw.c', 'reader.c',
  'settings.c')

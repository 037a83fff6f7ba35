reader_sources += files('hdf5.c', 'superblock.c')

hdf5 = dependency('hdf5', version: '>= 1.10.7', method: 'pkg-config', required: get_option('hdf5'),
  include_type: 'system')
if hdf5.found()
  plugin_arguments += '-DHAVE_HDF5'
  plugin_dependencies += [hdf5, dependency('liblzf', include_type: 'system')]
  plugin_sources += files(
    'choice.c',
    'conventions.c',
    'dataset.c',
    'detector.c',
    'direct.c',
    'filters.c',
    'library.c',
    'links.c',
    'plugins.c',
    'recording.c',
    'selection.c',
    'storage.c',
    'types.c',
    'virtual.c',
  )
  zstd = dependency('libzstd', required: get_option('hdf5'), include_type: 'system')
  if zstd.found()
    plugin_arguments += '-DHAVE_ZSTD'
    plugin_dependencies += zstd
  endif
endif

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
    'library.c',
    'links.c',
    'lzf.c',
    'recording.c',
    'selection.c',
    'storage.c',
    'types.c',
    'virtual.c',
  )
  if lz4.found()
    plugin_sources += files('bslz4_filter.c')
  endif
endif

reader_sources += files('hdf5.c')

hdf5 = dependency('hdf5', version: '>= 1.10', method: 'pkg-config', required: get_option('hdf5'),
  include_type: 'system')
if hdf5.found()
  plugin_arguments += '-DHAVE_HDF5'
  plugin_dependencies += [hdf5, dependency('liblzf', include_type: 'system')]
  plugin_sources += files('lzf.c')
endif

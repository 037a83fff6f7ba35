reader_sources += files(
  'foreign.c',
  'formats.c',
  'hdf5.c',
  'molecule.c',
  'npy.c',
  'pdb.c',
  'pgm.c',
  'png.c',
  'raw.c',
  'text_matrix.c',
  'tiff.c',
  'xyz.c',
)

foreach feature, package : {'tiff': ['libtiff-4', '>= 4.5'], 'png': ['libpng', '>= 1.6'],
    'hdf5': ['hdf5', '>= 1.10']}
  library = dependency(package[0], version: package[1], method: 'pkg-config',
    required: get_option(feature), include_type: 'system')
  if library.found()
    plugin_dependencies += library
    plugin_arguments += '-DHAVE_' + feature.to_upper()
  endif
endforeach

if plugin_arguments.contains('-DHAVE_HDF5')
  plugin_sources += files('lzf.c')
  plugin_dependencies += dependency('liblzf', include_type: 'system')
endif

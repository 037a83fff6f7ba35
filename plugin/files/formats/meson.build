reader_sources += files(
  'foreign.c',
  'formats.c',
  'molecule.c',
  'npy.c',
  'pdb.c',
  'pgm.c',
  'png.c',
  'raw.c',
  'text_matrix.c',
  'tiff/tiff.c',
  'xyz.c',
)

foreach feature, package : {'tiff': ['libtiff-4', '>= 4.5'], 'png': ['libpng', '>= 1.6']}
  library = dependency(package[0], version: package[1], method: 'pkg-config',
    required: get_option(feature), include_type: 'system')
  if library.found()
    plugin_dependencies += library
    plugin_arguments += '-DHAVE_' + feature.to_upper()
  endif
endforeach

reader_sources += files(
  'byte_offset.c',
  'cbf.c',
  'choice.c',
  'edf.c',
  'fits.c',
  'foreign.c',
  'formats.c',
  'inflate.c',
  'keys.c',
  'matlab.c',
  'matlab_check.c',
  'molecule.c',
  'mrc.c',
  'npy.c',
  'npy_changes.c',
  'npz.c',
  'palette.c',
  'pdb.c',
  'pgm.c',
  'png.c',
  'raw.c',
  'text_matrix.c',
  'tiff_stamp.c',
  'xyz.c',
)

zlib = dependency('zlib', include_type: 'system')
plugin_dependencies += zlib
foreach feature, package : {
    'tiff': ['libtiff-4', '>= 4.5'],
    'png': ['libpng', '>= 1.6'],
    'fits': ['cfitsio', '>= 4.0'],
    'matlab': ['matio', '>= 1.5.20'],
    'zip': ['libzip', '>= 1.7']}
  library = dependency(package[0], version: package[1], method: 'pkg-config',
    required: get_option(feature), include_type: 'system')
  if library.found()
    plugin_dependencies += library
    plugin_arguments += '-DHAVE_' + feature.to_upper()
  endif
endforeach
subdir('tiff')

plugin_sources += files(
  'compression.c',
  'destination.c',
  'draft.c',
  'hdf5_chunks.c',
  'hdf5_file.c',
  'hdf5_messages.c',
  'hdf5_space.c',
  'hdf5_tables.c',
  'nexus_writer.c',
  'npy_writer.c',
  'records.c',
  'sink.c',
  'tiff_writer.c',
  'writer.c',
)

deflate = dependency('libdeflate', required: get_option('deflate'), include_type: 'system')
if deflate.found()
  plugin_dependencies += deflate
  plugin_arguments += '-DHAVE_DEFLATE'
endif

lz4 = dependency('liblz4', required: get_option('lz4'), include_type: 'system')
if lz4.found()
  plugin_dependencies += lz4
  plugin_arguments += '-DHAVE_LZ4'
endif

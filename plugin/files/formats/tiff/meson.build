reader_sources += files('tiff.c')
if plugin_arguments.contains('-DHAVE_TIFF')
  reader_sources += files('directory.c', 'gdal.c', 'locate.c', 'ome.c', 'page.c', 'series.c',
    'strips.c', 'xml.c')
endif

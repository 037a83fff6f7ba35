cairo = dependency('cairo', required: get_option('cairo'), include_type: 'system')

if cairo.found()
  plugin_dependencies += cairo
  plugin_sources += files('../elements/matrixview.c', 'cells.c', 'chart.c', 'curve.c', 'figures.c',
    'layout.c', 'outline.c', 'overlay.c', 'palette.c', 'panels.c', 'pen.c', 'picture.c', 'raster.c',
    'record.c', 'scale.c', 'size.c', 'style.c', 'subject.c', 'fade.c', 'marks.c', 'names.c',
    'radial.c')
else
  plugin_sources += files('../elements/matrixview_stub.c')
endif

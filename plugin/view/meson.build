plugin_sources += files('../matrixview.c')

plugin_sources += files('layout.c', 'readout.c', 'regional.c', 'shapes.c', 'spec.c')

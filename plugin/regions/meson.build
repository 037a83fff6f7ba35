plugin_sources += files('spec.c')

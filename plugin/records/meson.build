plugin_sources += files('condition.c', 'gap.c', 'reading.c')

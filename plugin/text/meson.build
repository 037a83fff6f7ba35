plugin_sources += files('decimal.cpp', 'reading.c', 'table.c', 'value.c')

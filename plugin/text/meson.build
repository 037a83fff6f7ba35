plugin_sources += files('condition.c', 'decimal.cpp', 'property.c', 'reading.c', 'table.c', 'value.c')

plugin_sources += files('condition.c', 'decimal.cpp', 'encoder.c', 'property.c', 'reading.c',
  'value.c')

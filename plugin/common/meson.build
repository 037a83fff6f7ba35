plugin_sources += files(
  'component.c',
  'error.c',
  'followers.c',
  'pad.c',
  'property.c',
  'warning.c',
)

plugin_sources += files(
  'error.c',
  'followers.c',
  'pad.c',
  'property.c',
)

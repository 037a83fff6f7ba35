plugin_sources += files(
  'component.c',
  'error.c',
  'followers.c',
  'headroom.c',
  'hints.c',
  'lists.c',
  'loan.c',
  'pad.c',
  'property.c',
  'threads.c',
  'warning.c',
)

plugin_sources += files(
  'choices.c',
  'combination.c',
  'component_caps.c',
  'orientation.c',
  'steps.c',
  'turn.c',
  'validity.c',
)

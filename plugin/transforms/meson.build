plugin_sources += files(
  'choices.c',
  'combination.c',
  'component_caps.c',
  'filtering.c',
  'orientation.c',
  'steps.c',
  'turn.c',
  'validity.c',
)

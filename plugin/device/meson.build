plugin_sources += files(
  'block.c',
  'budget.c',
  'context.c',
  'device.c',
  'interop.c',
  'stats.c',
)
plugin_dependencies += cc.find_library('dl')

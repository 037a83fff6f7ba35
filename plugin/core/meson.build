plugin_sources += files('allocation.c', 'base.c', 'block.c', 'budget.c', 'buffer.c', 'choice.c',
  'context.c', 'device.c', 'engine.c', 'error.c', 'interop.c', 'memory.c', 'metas.c', 'meter.c',
  'operand.c', 'output.c', 'pad.c', 'pin.c', 'pool.c', 'property.c', 'query.c', 'record.c', 'report.c',
  'ring.c', 'staging.c', 'stored.c', 'stream.c', 'survey.c', 'traffic.c', 'transform.c', 'upload.c')
plugin_dependencies += cc.find_library('dl')

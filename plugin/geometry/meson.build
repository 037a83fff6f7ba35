plugin_sources += files('bridge.c', 'choices.c', 'filed.c', 'orientation.c', 'steps.c', 'turn.c')

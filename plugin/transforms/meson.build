plugin_sources += files('bridge.c', 'choices.c', 'orientation.c', 'steps.c', 'turn.c')

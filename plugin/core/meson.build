plugin_sources += files('error.c', 'record.c', 'survey.c')
cuda_memory = []

# Each subdirectory adds to these three.
plugin_sources = gstreamer_caps_sources + files('plugin.c')
plugin_dependencies = [gstreamer, cpu]
plugin_arguments = ['-DPACKAGE="@0@"'.format(meson.project_name()),
  '-DVERSION="@0@"'.format(meson.project_version())]

subdir('common')
subdir('device')
subdir('memory')
subdir('results')
subdir('files')
subdir('dectris')
subdir('base')
subdir('regions')
subdir('transforms')
subdir('view')
subdir('elements')
subdir('binding')

# All but the CUDA back end, so that tests can link another instead.
plugin_library = static_library('plugin', plugin_sources,
  c_args: plugin_arguments, dependencies: plugin_dependencies, pic: true)

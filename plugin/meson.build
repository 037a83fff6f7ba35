# Each subdirectory adds to these three.
plugin_sources = gstreamer_caps_sources + files(
  'cudablockdist.c', 'cudamap.c', 'cudapairdist.c', 'cudareduce.c', 'cudatranspose.c',
  'matrixfilesink.c', 'matrixfilesrc.c', 'metricsenc.c', 'metricsgate.c', 'plugin.c')
plugin_dependencies = [gstreamer, cpu]
plugin_arguments = ['-DPACKAGE="@0@"'.format(meson.project_name()),
  '-DVERSION="@0@"'.format(meson.project_version())]

subdir('core')
subdir('files')
subdir('records')
subdir('regions')
subdir('text')
subdir('transforms')
subdir('view')

# All but the CUDA back end, so that tests can link another instead.
plugin_library = static_library('plugin', plugin_sources,
  c_args: plugin_arguments, dependencies: plugin_dependencies, pic: true)

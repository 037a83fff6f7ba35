fake_library = static_library('fake', 'fake.c', 'lanes.c', 'ranges.c',
  dependencies: [gstreamer, cpu], pic: true)
fake = declare_dependency(link_with: fake_library)

# The plugin on the simulated GPU. Its suffix hides it from a GStreamer that searches the build.
shared_module('gstcudamatrix', name_suffix: 'fake', link_whole: plugin_library,
  dependencies: [plugin_dependencies, fake])

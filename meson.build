project('gst-cudamatrix', 'c', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['buildtype=release', 'warning_level=2', 'c_std=gnu11', 'cpp_std=c++17'])

cc = meson.get_compiler('c')
root = include_directories('.')

# Results must round as the formulas are written, so no product is fused unasked.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fvisibility=hidden',
  '-Wno-unused-parameter', '-Wshadow', language: ['c', 'cpp'])
add_project_arguments('-Wmissing-prototypes', '-Wvla', language: 'c')
# A small frame makes hundreds of short calls into GStreamer and GLib.
add_project_arguments(cc.get_supported_arguments('-fno-plt'), language: 'c')

libm = cc.find_library('m')
threads = dependency('threads')

subdir('caps')
subdir('cpu')

if get_option('plugin')
  gstreamer = []
  foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
    gstreamer += dependency(name, version: '>= 1.22', include_type: 'system')
  endforeach
  subdir('gpu')
  subdir('plugin')

  # GStreamer searches neither /usr/local nor ~/.local/lib.
  prefix = get_option('prefix')
  plugin_dir = get_option('libdir') / 'gstreamer-1.0'
  if get_option('plugin_dir') != ''
    plugin_dir = get_option('plugin_dir')
  elif prefix == '/usr/local'
    plugin_dir = gstreamer[0].get_variable('pluginsdir')
  elif prefix.endswith('/.local')
    plugin_dir = get_option('datadir') / 'gstreamer-1.0' / 'plugins'
  endif
  summary('The plugin', prefix / plugin_dir, section: 'Installed in')

  # Built here, so that GST_PLUGIN_PATH=build finds it.
  plugin = shared_module('gstcudamatrix',
    link_whole: plugin_library,
    dependencies: [plugin_dependencies, gpu],
    link_args: ['-Wl,--exclude-libs,libcudart_static.a', '-Wl,--no-undefined'],
    install: true,
    install_dir: plugin_dir)

  # In the build, PKG_CONFIG_PATH=build/meson-uninstalled finds it.
  header = declare_dependency(include_directories: 'plugin/results')
  install_headers('plugin/results/cudamatrix.h')
  import('pkgconfig').generate(name: 'cudamatrix',
    description: 'Reads the tables that gst-cudamatrix attaches to frames',
    requires: 'gstreamer-1.0 >= 1.22', extra_cflags: '-I${headerdir}',
    variables: {'headerdir': '${includedir}'},
    uninstalled_variables: {'headerdir': meson.project_source_root() / 'plugin' / 'results'},
    install_dir: get_option('datadir') / 'pkgconfig')
endif

if get_option('tests')
  subdir('tests')
endif
if get_option('plugin')
  subdir('pipelines')
endif

if get_option('tests')
  executable('embed', 'embed.c', dependencies: [header, gstreamer_app, cc.find_library('dl')])
endif

# Where the Python that runs the recipes looks for packages under the prefix.
python_dir = run_command(find_program('/usr/bin/python3', 'python3'), '-c', '''
import site, sys, sysconfig
searched = [path for path in site.getsitepackages() if path.startswith(sys.argv[1] + "/lib")]
print([*searched, sysconfig.get_path("purelib", "posix_prefix", {"base": sys.argv[1]})][0])
''', prefix, check: true).stdout().strip()
summary('The Python package', python_dir, section: 'Installed in')
install_subdir('cudamatrix', install_dir: python_dir, exclude_directories: '__pycache__')

# The recipes have everyday names, so only the command that runs them goes on PATH.
recipes_dir = prefix / get_option('datadir') / 'cudamatrix'
install_subdir('.', install_dir: recipes_dir, strip_directory: true,
  exclude_directories: ['cudamatrix', '__pycache__', 'page/__pycache__', 'parts/__pycache__'],
  exclude_files: ['meson.build', 'demo', 'parts/demo.py'])
install_symlink('cudamatrix', install_dir: get_option('bindir'),
  pointing_to: recipes_dir / 'bin' / 'cudamatrix')

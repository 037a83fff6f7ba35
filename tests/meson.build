subdir('kernels')
if get_option('plugin')
  subdir('fake')
  subdir('contract')
  subdir('bench')
  subdir('fuzz')

  # All that tests/run runs. It needs the packages that `tools/setup test` installs.
  test('suite', find_program('run'), args: '--no-build',
    env: {'CUDAMATRIX_BUILD': meson.project_build_root()},
    is_parallel: false, verbose: true, timeout: 0)
endif

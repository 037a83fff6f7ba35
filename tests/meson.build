subdir('kernels')
if get_option('plugin')
  subdir('support')
  subdir('elements')
  subdir('bench')
endif

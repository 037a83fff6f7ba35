subdir('kernels')
if get_option('plugin')
  subdir('fake')
  subdir('contract')
  subdir('support')
  subdir('elements')
  subdir('bench')
  subdir('fuzz')
endif

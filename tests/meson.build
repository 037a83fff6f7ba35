subdir('kernels')
if get_option('plugin')
  subdir('fake')
  subdir('contract')
  subdir('bench')
  subdir('fuzz')
endif

executable('embed', 'embed.c',
  dependencies: [header, dependency('gstreamer-app-1.0', include_type: 'system'), cc.find_library('dl')])

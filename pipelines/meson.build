executable('embed', 'embed.c',
  dependencies: [header, gstreamer_app, cc.find_library('dl')])

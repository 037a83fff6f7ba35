zmq = dependency('libzmq', version: '>= 4.3', required: get_option('zmq'), include_type: 'system')
cbor = dependency('libcbor', required: get_option('cbor'), include_type: 'system')
have_dectris = zmq.found() and cbor.found()
stream2_parser_sources = files('item.c', 'message.c')

if have_dectris
  plugin_dependencies += [zmq, cbor]
  plugin_sources += stream2_parser_sources
  plugin_sources += files('../elements/dectrissrc.c', 'connection.c', 'series.c', 'settings.c')
else
  plugin_sources += files('../elements/dectrissrc_stub.c')
endif

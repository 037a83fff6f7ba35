plugin_sources += files(
  'cudablockdist.c',
  'cudamap.c',
  'cudaobjects.c',
  'cudapairdist.c',
  'cudareduce.c',
  'cudatranspose.c',
  'matrixdecode.c',
  'matrixfilesink.c',
  'matrixfilesrc.c',
  'metricsenc.c',
  'metricsgate.c',
  'metricssink.c',
)

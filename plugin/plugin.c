#include "plugin/common/error.h"
#include "plugin/common/hints.h"
#include "plugin/elements/elements.h"
#include "plugin/memory/invalid.h"
#include "plugin/results/meta.h"

static gboolean plugin_init(GstPlugin *plugin) {
  GST_DEBUG_CATEGORY_INIT(gst_cuda_matrix_debug, "cudamatrix", 0, "Matrix elements");
  gst_cuda_matrix_meta_register();
  gst_cuda_matrix_invalid_register();
  gboolean ok =
      GST_ELEMENT_REGISTER(cudareduce, plugin) && GST_ELEMENT_REGISTER(cudablockdist, plugin) &&
      GST_ELEMENT_REGISTER(cudapairdist, plugin) && GST_ELEMENT_REGISTER(cudaobjects, plugin) &&
      GST_ELEMENT_REGISTER(cudatranspose, plugin) && GST_ELEMENT_REGISTER(cudamap, plugin) &&
      GST_ELEMENT_REGISTER(matrixdecode, plugin) && GST_ELEMENT_REGISTER(cudaradial, plugin) &&
      GST_ELEMENT_REGISTER(matrixdecode, plugin) && GST_ELEMENT_REGISTER(cudatemporal, plugin) &&
      GST_ELEMENT_REGISTER(matrixfilesrc, plugin) && GST_ELEMENT_REGISTER(dectrissrc, plugin) &&
      GST_ELEMENT_REGISTER(matrixfilesink, plugin) && GST_ELEMENT_REGISTER(metricsenc, plugin) &&
      GST_ELEMENT_REGISTER(cudafilter, plugin) && GST_ELEMENT_REGISTER(metricssink, plugin) &&
      GST_ELEMENT_REGISTER(metricsgate, plugin) && GST_ELEMENT_REGISTER(matrixview, plugin);
  gst_cuda_matrix_hints_install(plugin);
  return ok;
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudamatrix,
                  "Computes on frames as matrices, with CUDA or on the CPU", plugin_init, VERSION,
                  "MIT/X11", PACKAGE, "Unknown package origin")

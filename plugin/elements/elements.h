/* The plugin's elements. Each file defines its own with GST_ELEMENT_REGISTER_DEFINE. Their types
 * lack the prefix GstCudaMatrix, as a default name such as "cudareduce0" is made from the type's.
 */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_AUTHOR "The gst-cudamatrix authors"

GST_ELEMENT_REGISTER_DECLARE(cudareduce)
GST_ELEMENT_REGISTER_DECLARE(cudablockdist)
GST_ELEMENT_REGISTER_DECLARE(cudapairdist)
GST_ELEMENT_REGISTER_DECLARE(cudaobjects)
GST_ELEMENT_REGISTER_DECLARE(cudaradial)
GST_ELEMENT_REGISTER_DECLARE(cudatemporal)
GST_ELEMENT_REGISTER_DECLARE(cudafilter)
GST_ELEMENT_REGISTER_DECLARE(cudatranspose)
GST_ELEMENT_REGISTER_DECLARE(cudamap)
GST_ELEMENT_REGISTER_DECLARE(matrixdecode)
GST_ELEMENT_REGISTER_DECLARE(matrixfilesrc)
GST_ELEMENT_REGISTER_DECLARE(matrixfilesink)
GST_ELEMENT_REGISTER_DECLARE(dectrissrc)
GST_ELEMENT_REGISTER_DECLARE(metricsenc)
GST_ELEMENT_REGISTER_DECLARE(metricssink)
GST_ELEMENT_REGISTER_DECLARE(metricsgate)
GST_ELEMENT_REGISTER_DECLARE(matrixview)

G_END_DECLS

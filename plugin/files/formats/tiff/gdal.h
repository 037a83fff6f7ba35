/* What GDAL's own tags say about the values of a GeoTIFF: the no-data value, and a scale. */
#pragma once

#include "plugin/files/formats/tiff/page.h"

G_BEGIN_DECLS

/* Adds what the present page says to the facts of the run that has begun. */
gboolean gst_cuda_matrix_gdal_state_facts(GstCudaMatrixReader *reader,
                                          const GstCudaMatrixTiff *file, GError **error);

G_END_DECLS

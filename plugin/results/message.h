/* Records as GstStructures, which only messages on the bus are made of. */
#pragma once

#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

/* Named after the element's factory, and without the values that are absent. An array is a
 * GstSample of one row. */
GstStructure *gst_cuda_matrix_record_to_structure(const CudaMatrixTable *table, gint64 row);

/* Posts each record of the last table on a frame. */
void gst_cuda_matrix_post_records(GstElement *element, GstBuffer *frame);

G_END_DECLS

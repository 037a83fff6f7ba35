/* Whether a file's writer has finished with it. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* How a file last looked. Begins as zeros. */
typedef struct {
  gint64 size, modified;
  gint64 since; /* on the monotonic clock */
} GstCudaMatrixSighting;

typedef enum {
  GST_CUDA_MATRIX_FILE_BUSY,    /* open for writing, or just changed */
  GST_CUDA_MATRIX_FILE_SETTLED, /* what can be read of it is whole */
  GST_CUDA_MATRIX_FILE_LEFT,    /* for so long that what is wrong with it will stay wrong */
} GstCudaMatrixFileActivity;

GstCudaMatrixFileActivity gst_cuda_matrix_file_activity(GstCudaMatrixSighting *sighting, gint fd);

G_END_DECLS

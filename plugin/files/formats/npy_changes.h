/* The invalid cells that follow the frames of a recording in .npy; see docs/recording.md. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* Begins the comment in a recording's header; the layout's version follows. */
#define GST_CUDA_MATRIX_NPY_COMMENT "# cudamatrix "

enum { GST_CUDA_MATRIX_NPY_RECORDING_HEADER = 128 };

/* As it is stored. Its mask follows it. */
typedef struct {
  gint64 first;
  gdouble valid_min, valid_max;
} GstCudaMatrixNpyChange;

typedef struct {
  gint64 origin;      /* of the array's header */
  gint64 from, until; /* the frames that have `invalid` */
  GstCudaMatrixInvalid invalid;
} GstCudaMatrixNpyChanges;

/* For the run that has just begun. Moves `end` past the changes. Clear `invalid` afterwards. */
gboolean gst_cuda_matrix_npy_changes_open(GstCudaMatrixNpyChanges *changes,
                                          GstCudaMatrixReader *reader, gint64 origin, gint64 *end,
                                          GError **error);

/* Makes `invalid` that of one of the run's frames. */
gboolean gst_cuda_matrix_npy_changes_find(GstCudaMatrixNpyChanges *changes,
                                          GstCudaMatrixReader *reader, gint64 frame,
                                          GError **error);

G_END_DECLS

/* Whole files, for the properties that name one: masks, labels, corrections and references. They
 * take every format that matrixfilesrc reads. Errors name the file and the cause. */
#pragma once

#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

/* What a file is for, and so what becomes of its further frames and of its invalid cells. */
typedef enum {
  GST_CUDA_MATRIX_USE_REFERENCE, /* its first frame as it is */
  GST_CUDA_MATRIX_USE_DARK,      /* each cell's mean over its valid frames, else NaN */
  /* The rest are files of one frame. */
  GST_CUDA_MATRIX_USE_GAIN,    /* invalid cells are NaN */
  GST_CUDA_MATRIX_USE_MASK,    /* invalid cells are 0, so they are in no region */
  GST_CUDA_MATRIX_USE_LABELS,  /* the same, and a palette picture gives its indices */
  GST_CUDA_MATRIX_USE_EXCLUDE, /* invalid cells are not 0, so they are excluded */
  GST_CUDA_MATRIX_USE_KERNEL,  /* float64, of at most the size; invalid cells are refused */
} GstCudaMatrixUse;

typedef struct {
  /* Packed, with data for g_free(). A dark or gain frame is float32 if that holds every value
   * exactly, and else float64. */
  CmView matrix;
  GstCudaMatrixInvalid invalid; /* empty but for a reference */
} GstCudaMatrixLoaded;

/* A file of another size than the frame is refused before its cells are read. As a mask, or to
 * exclude, ImageJ's selections give all their cells. */
gboolean gst_cuda_matrix_load(const gchar *path, GstCudaMatrixUse use, gint64 width, gint64 height,
                              GstCudaMatrixLoaded *loaded, GError **error);

/* Appends a file's frames to the matrix of a CmWeightedSumsJob, which begins zeroed and may get
 * `limit` rows. Invalid cells weigh 0. Its data is for g_free(), also after a failure. */
gboolean gst_cuda_matrix_load_weights(const gchar *path, gint64 width, gint64 height, gint64 limit,
                                      CmView *stack, GError **error);

G_END_DECLS

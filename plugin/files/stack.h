/* An array of any rank as a run of frames: which of its axes are rows, columns and channels. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* An array as the program that wrote it shows it. */
typedef struct {
  CmType type;
  gint rank;
  gint64 sizes[GST_CUDA_MATRIX_MAX_RANK]; /* the first may be UNCOUNTED */
  GstCudaMatrixAxisKind kinds[GST_CUDA_MATRIX_MAX_RANK];
  gboolean fortran_order; /* the first axis varies fastest in the file */
  gboolean rows_first;    /* MATLAB: rows, columns, and then the axes that count frames */
  gboolean is_frames;     /* by its format, a last axis of 3 or 4 is a row and not colours */
} GstCudaMatrixDimensions;

/* Places among the array's own axes. */
typedef struct {
  gint rows, columns; /* -1 where the array has too few axes */
  gint samples;       /* the last axis, where its channels lie together in a plane; else -1 */
  gint axes[GST_CUDA_MATRIX_MAX_RANK]; /* of each axis of the run's planes */
} GstCudaMatrixStack;

/* Begins a run by the options `frame_axis` and `channel`, and the rules in docs/files.md. */
gboolean gst_cuda_matrix_begin_stack(GstCudaMatrixReader *reader,
                                     const GstCudaMatrixDimensions *dimensions,
                                     GstCudaMatrixStack *stack, GError **error);

/* The box of the array that a plane is: on each axis, where it starts and how long it is. */
void gst_cuda_matrix_stack_box(const GstCudaMatrixReader *reader,
                               const GstCudaMatrixDimensions *dimensions,
                               const GstCudaMatrixStack *stack, gint64 plane, gint64 *starts,
                               gint64 *counts);

/* Writes a plane that is stored column by column, as in Fortran order, in rows. */
void gst_cuda_matrix_columns_to_rows(const GstCudaMatrixShape *shape, gconstpointer columns,
                                     gpointer rows);

G_END_DECLS

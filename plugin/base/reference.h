/* What an element compares each frame with: a file's first frame, or an earlier one of the stream.
 * For the streaming thread. */
#pragma once

#include "plugin/base/meter.h"
#include "plugin/base/operand.h"
#include "plugin/common/component.h"

G_BEGIN_DECLS

typedef struct {
  GstCudaMatrixPersistent *matrix; /* NULL where there is none; the rest then means nothing */
  GstCudaMatrixPersistent *real;   /* the same with NaN in its invalid cells, once that is needed */
  GstCudaMatrixInvalid invalid;
  const gchar *component;
} GstCudaMatrixKeptFrame;

typedef struct {
  GstCudaMatrixOperand file;
  gboolean keeps_first; /* else the previous frame */
  GstCudaMatrixKeptFrame earlier[GST_CUDA_MATRIX_MAX_CHOSEN_COMPONENTS];
} GstCudaMatrixReference;

void gst_cuda_matrix_reference_init(GstCudaMatrixReference *reference);

/* For the base class's hooks of the same names. The first frame outlasts a new shape. */
void gst_cuda_matrix_reference_restart(GstCudaMatrixReference *reference);
void gst_cuda_matrix_reference_reshape(GstCudaMatrixReference *reference);

/* Forgets the earlier frames if that changes which one is kept. */
void gst_cuda_matrix_reference_keep_first(GstCudaMatrixReference *reference, gboolean keeps_first);

/* Before each comparison: reads the file, if one has been set. */
gboolean gst_cuda_matrix_reference_update(GstCudaMatrixReference *reference, gpointer element,
                                          const GstCudaMatrixMeasured *matrix, GError **error);

/* The two matrices of a job. */
typedef struct {
  /* Set by the caller: whether its job can leave out cells that are invalid in both. */
  gboolean can_leave_out;
  CmView frame, other; /* the second has no data where there is nothing to compare with yet */
  /* The job must leave out the frame's invalid cells; else any such cell is NaN in these views. */
  gboolean must_leave_out;
} GstCudaMatrixComparison;

/* Gives the slot's job both, and keeps the frame if later ones are to be compared with it. A frame
 * that cannot be compared with the first frame is an error. */
gboolean gst_cuda_matrix_reference_compare(GstCudaMatrixReference *reference,
                                           GstCudaMatrixSlot *slot,
                                           const GstCudaMatrixMeasured *matrix,
                                           GstCudaMatrixComparison *comparison, GError **error);

/* Only keeps the frame, as the previous one. */
gboolean gst_cuda_matrix_reference_keep(GstCudaMatrixReference *reference, GstCudaMatrixSlot *slot,
                                        const GstCudaMatrixMeasured *matrix, GError **error);

G_END_DECLS

/* What each of the eight directions does to caps, masks, regions and points. */
#pragma once

#include "caps/format.h"
#include "plugin/memory/bitmap.h"

G_BEGIN_DECLS

/* As in a CmTransposeJob: the mirrors are of the input's axes, and come before the swap. */
typedef struct {
  bool swap_axes, mirror_x, mirror_y;
} GstCudaMatrixTurn;

/* `auto` and `custom` are the identity. */
GstCudaMatrixTurn gst_cuda_matrix_turn_of(GstVideoOrientationMethod method);

static inline gboolean gst_cuda_matrix_turn_is_identity(GstCudaMatrixTurn turn) {
  return !turn.swap_axes && !turn.mirror_x && !turn.mirror_y;
}

/* All that can stand on one side of a turn with `caps`, which need not be fixed, on the other. */
GstCaps *gst_cuda_matrix_turn_other_caps(GstCudaMatrixTurn turn, GstCaps *caps);

/* The fixed caps of turned frames; NULL, with an error, where no exact ones exist. */
GstCaps *gst_cuda_matrix_turn_caps(GstCudaMatrixTurn turn, GstCaps *caps,
                                   const GstCudaMatrixFormat *format, GError **error);

/* Moves the regions, the detections and the field order of a writable buffer whose input had this
 * size. */
void gst_cuda_matrix_turn_buffer(GstCudaMatrixTurn turn, gint width, gint height,
                                 GstBuffer *buffer);

/* Frames that share a mask share the turned one. */
void gst_cuda_matrix_turn_mask(GstCudaMatrixTurn turn, GstCudaMatrixBitmap *mask);

/* Takes a point of the output back to the input, which has this size. */
void gst_cuda_matrix_turn_point_back(GstCudaMatrixTurn turn, gint width, gint height, gdouble *x,
                                     gdouble *y);

G_END_DECLS

/* Getting a flight's input to the back end, by the best way that its memory allows. */
#pragma once

#include "plugin/base/engine.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_READ,    /* only the planes asked for need to move */
  GST_CUDA_MATRIX_HAND_ON, /* the next element reads it too: all of it, if it is one piece */
  GST_CUDA_MATRIX_WRITE,   /* only where gst_cuda_matrix_flight_is_direct() */
} GstCudaMatrixAccess;

/* Whether the input's planes can be used as they lie: in one memory, with aligned samples. */
gboolean gst_cuda_matrix_flight_is_direct(const GstCudaMatrixFlight *flight);

/* Gives the planes in a mask their addresses in the back end's memory. */
gboolean gst_cuda_matrix_flight_upload(GstCudaMatrixFlight *flight, guint planes,
                                       GstCudaMatrixAccess access, GError **error);

/* Maps CUDA memory of the flight's context for the flight's lane. */
gboolean gst_cuda_matrix_flight_map_cuda(GstCudaMatrixFlight *flight, GstCudaMatrixFrame *frame,
                                         GstBuffer *buffer, GstMapFlags flags,
                                         GstCudaMatrixMapping *mapping, GError **error);

/* Sets the planes' addresses from that of the buffer's first byte. */
void gst_cuda_matrix_frame_place(GstCudaMatrixFrame *frame, guint8 *start);

/* Makes the unmapped input a writable buffer whose memory can have a device side. */
gboolean gst_cuda_matrix_flight_adopt_input(GstCudaMatrixFlight *flight, GError **error);

G_END_DECLS

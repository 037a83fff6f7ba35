/* The source side of an element that makes new frames: their caps, and where their memory comes
 * from. */
#pragma once

#include "plugin/base/class.h"

G_BEGIN_DECLS

typedef struct {
  GstCaps *options; /* what the element could make when the rest was settled */
  GstCudaMatrixFormat format;
  gboolean reads_video_meta; /* downstream does */
  GstBufferPool *pool;       /* active; NULL for frames too large for one */
  GstAllocator *allocator;   /* for those; NULL is the system's */
  gboolean size_was_tried;
} GstCudaMatrixOutput;

/* The caps that a pad can have, given those of the other pad's peer. Any thread. */
GstCaps *gst_cuda_matrix_output_query_caps(GstCudaMatrixBase *self, GstPad *pad, GstCaps *filter);

/* The system-memory caps of the cropped input. */
GstCaps *gst_cuda_matrix_input_caps(GstCudaMatrixBase *self);

/* Agrees with downstream on one of the options and on a pool, while the ring is empty. */
GstFlowReturn gst_cuda_matrix_output_settle(GstCudaMatrixOutput *output, GstCudaMatrixBase *self,
                                            GstCaps *options, GError **error);

GstBuffer *gst_cuda_matrix_output_new_buffer(GstCudaMatrixOutput *output, GError **error);

void gst_cuda_matrix_output_clear(GstCudaMatrixOutput *output);

G_END_DECLS

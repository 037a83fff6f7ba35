/* What a filter does besides computing: to the frame's size, its regions and its invalid cells. */
#pragma once

#include "caps/ops/filter.h"
#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

/* As gst_cuda_matrix_caps_of_component(), for the job's results. NULL, with an error, where the
 * frame is smaller than a bin. */
GstCaps *gst_cuda_matrix_filter_caps(const CmFilterJob *job, GstCaps *caps,
                                     const GstCudaMatrixFormat *format, guint component,
                                     GError **error);

/* Scales the regions and the detections of a writable buffer down to every bin that they touch. */
void gst_cuda_matrix_regions_to_bins(GstBuffer *buffer, gint size);

/* The cells of a mask that have no valid neighbour, kept until the mask or the window changes. */
typedef struct {
  GstCudaMatrixBitmap mask, interior;
  gint size;
} GstCudaMatrixUnrepaired;

void gst_cuda_matrix_unrepaired_clear(GstCudaMatrixUnrepaired *unrepaired);

/* Turns the invalid cells of a job's input, which has this type, into those of its output. */
void gst_cuda_matrix_filter_invalid(const CmFilterJob *job, CmType input,
                                    GstCudaMatrixUnrepaired *unrepaired,
                                    GstCudaMatrixInvalid *invalid);

G_END_DECLS

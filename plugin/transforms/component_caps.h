/* The caps of one component of any frame as a matrix, grey video, a mosaic or a tensor. */
#pragma once

#include "caps/format.h"

G_BEGIN_DECLS

/* In its own samples. */
GstVideoRectangle gst_cuda_matrix_component_size(const GstCudaMatrixFormat *format,
                                                 guint component);

/* Every frame of one component. */
GstCaps *gst_cuda_matrix_caps_single(void);

/* The `other_caps` of an element that takes one component of any frame, and makes `results[type]`
 * of each type. They have the rate of `caps`, and perhaps their size. */
GstCaps *gst_cuda_matrix_caps_opposite(GstPadDirection pad, GstCaps *caps,
                                       const CmType results[CM_TYPE_COUNT], gboolean same_size);

/* The fixed caps that can carry a component of such frames as `type`, the input's kind first. */
GstCaps *gst_cuda_matrix_caps_of_component(GstCaps *caps, const GstCudaMatrixFormat *format,
                                           guint component, CmType type);

/* Scales the regions and the detections of a writable buffer down to a component that is
 * subsampled. */
void gst_cuda_matrix_regions_to_component(const GstCudaMatrixFormat *format, guint component,
                                          GstBuffer *buffer);

G_END_DECLS

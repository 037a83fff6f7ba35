/* The size of the pictures, as agreed with downstream. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_LONGEST_PICTURE_SIDE 16384

/* Fixes the width, the height and the pixel aspect ratio in a structure of video caps, as near to
 * the natural size, or else to its shape, as they allow. */
void gst_cuda_matrix_picture_size_fixate(GstStructure *fields, double natural_width,
                                         double natural_height, gboolean even);

G_END_DECLS

/* The plot of a radial profile. */
#pragma once

#include "plugin/view/layout.h"

G_BEGIN_DECLS

void gst_cuda_matrix_draw_radial(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                                 const GstCudaMatrixSubject *subject);

G_END_DECLS

/* What records put on the frame: centres, the ellipses of spots and beams, and objects. */
#pragma once

#include "plugin/view/names.h"

G_BEGIN_DECLS

/* With the pen of `names`. */
void gst_cuda_matrix_draw_marks(GstCudaMatrixNames *names, const GstCudaMatrixSubject *subject,
                                const GstCudaMatrixResults *results);

G_END_DECLS

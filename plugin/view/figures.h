/* The words and numbers of a picture: its title, and the records beside it. */
#pragma once

#include "plugin/view/layout.h"

G_BEGIN_DECLS

void gst_cuda_matrix_draw_title(const GstCudaMatrixPen *pen,
                                const GstCudaMatrixPictureLayout *layout,
                                const GstCudaMatrixSubject *subject);
void gst_cuda_matrix_draw_figures(const GstCudaMatrixPen *pen,
                                  const GstCudaMatrixPictureLayout *layout,
                                  const GstCudaMatrixSubject *subject);

G_END_DECLS

/* The axes and plots that lie around the frame. */
#pragma once

#include "plugin/view/layout.h"
#include "plugin/view/palette.h"

G_BEGIN_DECLS

void gst_cuda_matrix_draw_axes(const GstCudaMatrixPen *pen,
                               const GstCudaMatrixPictureLayout *layout,
                               const GstCudaMatrixSubject *subject);
void gst_cuda_matrix_draw_profiles(const GstCudaMatrixPen *pen,
                                   const GstCudaMatrixPictureLayout *layout,
                                   const GstCudaMatrixSubject *subject);

/* The histogram lies along the colour bar, and shares its axis. */
void gst_cuda_matrix_draw_histogram(const GstCudaMatrixPen *pen,
                                    const GstCudaMatrixPictureLayout *layout,
                                    const GstCudaMatrixSubject *subject,
                                    const GstCudaMatrixScale *scale);
void gst_cuda_matrix_draw_colour_bar(const GstCudaMatrixPen *pen,
                                     const GstCudaMatrixPictureLayout *layout,
                                     const GstCudaMatrixStyle *style,
                                     const GstCudaMatrixScale *scale, bool any_invalid);

G_END_DECLS

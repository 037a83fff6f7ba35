/* Where the parts of a picture lie. A part that is not drawn has no width.
 *
 *   title
 *   image     rows    histogram bar    figures
 *   columns
 *   radial
 *   chart
 */
#pragma once

#include "plugin/view/pen.h"
#include "plugin/view/subject.h"

G_BEGIN_DECLS

typedef struct {
  double unit; /* pixels to each unit of text size and line width; 1 at the natural size */
  GstCudaMatrixRect title, image, rows, columns, histogram, bar, figures, radial, chart;
} GstCudaMatrixPictureLayout;

/* The size that suits a subject. */
void gst_cuda_matrix_layout_natural_size(const GstCudaMatrixSubject *subject, double *width,
                                         double *height);

GstCudaMatrixPictureLayout gst_cuda_matrix_layout_new(const GstCudaMatrixSubject *subject,
                                                      int width, int height);

/* Where a position in the frame, a cell's centre at its index, lies in the picture. */
double gst_cuda_matrix_layout_x(const GstCudaMatrixPictureLayout *layout,
                                const GstCudaMatrixSubject *subject, double x);
double gst_cuda_matrix_layout_y(const GstCudaMatrixPictureLayout *layout,
                                const GstCudaMatrixSubject *subject, double y);

/* The same for a box of cells. */
GstCudaMatrixRect gst_cuda_matrix_layout_box(const GstCudaMatrixPictureLayout *layout,
                                             const GstCudaMatrixSubject *subject,
                                             GstCudaMatrixRect cells);

G_END_DECLS

/* Where the parts of a picture lie. A part that is not drawn has no width.
 *
 *   title
 *   image     rows    histogram bar    figures
 *   columns
 *   chart
 */
#pragma once

#include "plugin/view/pen.h"
#include "plugin/view/subject.h"

G_BEGIN_DECLS

typedef struct {
  double unit; /* pixels to each unit of text size and line width; 1 at the natural size */
  CmRect title, image, rows, columns, histogram, bar, figures, chart;
} CmPictureLayout;

/* The size that suits a subject. */
void cm_layout_natural_size(const CmSubject *subject, double *width, double *height);

CmPictureLayout cm_layout_new(const CmSubject *subject, int width, int height);

/* Where a position in the frame, a cell's centre at its index, lies in the picture. */
double cm_layout_x(const CmPictureLayout *layout, const CmSubject *subject, double x);
double cm_layout_y(const CmPictureLayout *layout, const CmSubject *subject, double y);

G_END_DECLS

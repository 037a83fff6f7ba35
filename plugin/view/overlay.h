/* What is drawn on the frame: regions, their names, and the marks of records. */
#pragma once

#include "plugin/view/layout.h"

G_BEGIN_DECLS

/* The declared regions seldom change and may be thousands, so their drawing is kept. */
typedef struct {
  cairo_surface_t *surface; /* of the image's size; NULL where there is nothing to draw */
  GHashTable *names;        /* of the declared regions */
  GValue declarations;
  gchar *key; /* all else that the drawing depends on */
} GstCudaMatrixOverlay;

/* An overlay begins zeroed. */
void gst_cuda_matrix_overlay_draw(GstCudaMatrixOverlay *overlay, const GstCudaMatrixPen *pen,
                                  const GstCudaMatrixPictureLayout *layout,
                                  const GstCudaMatrixSubject *subject);
void gst_cuda_matrix_overlay_clear(GstCudaMatrixOverlay *overlay);

G_END_DECLS

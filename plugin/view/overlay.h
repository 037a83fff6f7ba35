/* What is drawn on the frame: regions, their names, and the ellipses of centroids. */
#pragma once

#include "plugin/view/layout.h"

G_BEGIN_DECLS

/* The declared regions seldom change and may be thousands, so their drawing is kept. */
typedef struct {
  cairo_surface_t *surface; /* of the image's size; NULL where there is nothing to draw */
  GHashTable *names;        /* of the declared regions */
  GValue declarations;
  gchar *key; /* all else that the drawing depends on */
} CmOverlay;

/* An overlay begins zeroed. */
void cm_overlay_draw(CmOverlay *overlay, const CmPen *pen, const CmPictureLayout *layout,
                     const CmSubject *subject);
void cm_overlay_clear(CmOverlay *overlay);

G_END_DECLS

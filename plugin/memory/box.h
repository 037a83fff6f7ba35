/* A box that a meta puts on a frame, and what a transform does to it. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* In pixels of the cropped frame. It may reach past any edge. */
typedef struct {
  GQuark type; /* may be 0 */
  gint id;
  gint64 x, y, width, height;
  gfloat angle; /* radians from +x toward +y, by which it is turned about its centre */
} GstCudaMatrixBox;

/* Changes a box's place, size and angle. */
typedef void (*GstCudaMatrixMoveBox)(GstCudaMatrixBox *box, gconstpointer data);

G_END_DECLS

/* The eight ways to turn and mirror the planes of a frame. */
#pragma once

#include "caps/view.h"

CM_BEGIN_DECLS

/* A cell of packed 4:2:2 is four bytes and two pixels, whose lumas trade places in a mirror. */
typedef enum { CM_LUMA_PAIR_NONE, CM_LUMA_PAIR_EVEN_BYTES, CM_LUMA_PAIR_ODD_BYTES } CmLumaPair;

/* Output cell (x, y) is input cell (u, v). Start from (u, v) = (y, x) with `swap_axes`, else from
 * (x, y); then `mirror_x` counts u from the input's right edge, and `mirror_y` v from its bottom.
 * A plane whose `to` and `from` have the same data is rewritten in place, with no second plane
 * allocated; with `swap_axes` it is square. Padding is never written. */
typedef struct {
  CmPlane from[CM_MAX_PLANES], to[CM_MAX_PLANES];
  int n_planes;
  bool swap_axes, mirror_x, mirror_y;
  CmLumaPair luma_pair; /* never with `swap_axes` */
} CmTransposeJob;

CM_END_DECLS

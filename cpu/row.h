/* Short parts of a view's rows as arrays: where they lie if they can be, and else in `room`. */
#pragma once

#include "cpu/routines.h"

enum { CM_ROW_RUN = 1024 }; /* the most cells in one part */

static inline void *cm_row_address(const CmView *view, int64_t x, int64_t y) {
  return (char *)view->data + y * view->stride + x * view->step;
}

static inline const void *cm_row_cells(const CmRoutines *routines, const CmView *view, int64_t x,
                                       int64_t y, int length, void *room) {
  if (cm_view_is_plain(view))
    return cm_row_address(view, x, y);
  routines->gather(view, x, y, length, room);
  return room;
}

static inline const double *cm_row_doubles(const CmRoutines *routines, const CmView *view,
                                           int64_t x, int64_t y, int length, double *room) {
  uint64_t gathered[CM_ROW_RUN];
  if (view->type == CM_FLOAT64)
    return cm_row_cells(routines, view, x, y, length, room);
  routines->types[view->type].to_doubles(cm_row_cells(routines, view, x, y, length, gathered),
                                         length, room);
  return room;
}

/* Borrowed windows on a frame's memory, on the host or on a device. */
#pragma once

#include "caps/type.h"

CM_BEGIN_DECLS

/* One matrix of numbers. `data`, `stride` and `step` are multiples of the type's size, and nothing
 * more is promised. A back end may read the whole aligned 16 bytes around a cell of device memory;
 * of host memory, only from the first cell to the last. */
typedef struct {
  void *data;
  int64_t width, height; /* each from 1 to INT32_MAX */
  int64_t stride;        /* bytes from a row to the next */
  CmType type;
  int step;     /* bytes from a cell to the next; above the type's size in packed colour */
  int shift;    /* uint16 only: low bits that are not part of the value (6 in P010) */
  bool swapped; /* uint16 only: stored in the other byte order */
} CmView;

/* One plane of cells that are moved without being understood. `data` and `stride` are multiples
 * of the size of the samples in a cell, which may be less than `cell_size`. */
typedef struct {
  void *data;
  int64_t width, height;
  int64_t stride;
  int cell_size; /* 1, 2, 3, 4 or 8 bytes */
} CmPlane;

enum { CM_MAX_PLANES = 4 };

/* Whether each row is an ordinary array of the view's type. */
CM_SHARED bool cm_view_is_plain(const CmView *view) {
  return view->step == cm_type_size(view->type) && view->shift == 0 && !view->swapped;
}

/* Whether the whole matrix is one. */
CM_SHARED bool cm_view_is_packed(const CmView *view) {
  return cm_view_is_plain(view) && (view->height == 1 || view->stride == view->width * view->step);
}

CmView cm_view_packed(void *data, CmType type, int64_t width, int64_t height);

/* One cell of a view in host memory. */
CmValue cm_view_get(const CmView *view, int64_t x, int64_t y);

CM_END_DECLS

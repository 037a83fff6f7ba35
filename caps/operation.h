/* What an operation says of itself. ops/list.h names it to the back ends and the tests. */
#pragma once

#include "caps/table.h"
#include "caps/view.h"

CM_BEGIN_DECLS

/* The bytes from the first cell of a view or a plane to its last. */
typedef struct {
  const void *data; /* NULL where the job has no such view */
  int64_t size;
  int64_t stride;
  int alignment; /* of `data` and `stride` */
} CmSpan;

enum { CM_MAX_SPANS = 2 * CM_MAX_PLANES };

typedef struct {
  const char *name;
  size_t job_size;
  /* Lists what the job's kernels read and write, all of which must be in the back end's memory.
   * `spans` comes empty. */
  void (*device_spans)(const void *job, CmSpan spans[CM_MAX_SPANS]);
  const CmFields *fields; /* the columns of its results; NULL where it makes frames */
} CmOperationInfo;

CM_SHARED CmSpan cm_span_of_view(const CmView *view) {
  int size = cm_type_size(view->type);
  CmSpan span = {view->data,
                 (view->height - 1) * view->stride + (view->width - 1) * view->step + size,
                 view->stride, size};
  return span;
}

CM_SHARED CmSpan cm_span_of_plane(const CmPlane *plane) {
  CmSpan span = {plane->data, (plane->height - 1) * plane->stride + plane->width * plane->cell_size,
                 plane->stride, 1};
  return span;
}

CM_END_DECLS

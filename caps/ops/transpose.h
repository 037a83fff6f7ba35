/* The eight ways to turn and mirror the planes of a frame. */
#pragma once

#include "caps/operation.h"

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
  /* With a `luma_pair`, and never in place: the two pixels of an output cell come from two input
   * cells, as in a mirror of an odd width or after a crop in mid-cell. `to` may be one cell
   * narrower than `from`. */
  bool splits_pairs;
  CmLumaPair luma_pair; /* never with `swap_axes` */
} CmTransposeJob;

extern const CmOperationInfo cm_transpose_operation;

/* Makes one output cell of a job that splits pairs. It takes the chroma of its first pixel. */
CM_SHARED void cm_split_pair(const CmTransposeJob *job, int64_t x, int64_t y) {
  const CmPlane *from = &job->from[0], *to = &job->to[0];
  int64_t last = from->width - 1, u = job->mirror_x ? last - x : x;
  int64_t v = job->mirror_y ? from->height - 1 - y : y;
  const uint8_t *in = (const uint8_t *)from->data + v * from->stride + 4 * u;
  const uint8_t *next = x == last ? in : job->mirror_x ? in - 4 : in + 4;
  uint8_t *out = (uint8_t *)to->data + y * to->stride + 4 * x;
  int luma = job->luma_pair == CM_LUMA_PAIR_ODD_BYTES, chroma = 1 - luma;
  out[luma] = in[job->mirror_x ? luma : luma + 2];
  out[luma + 2] = next[job->mirror_x ? luma + 2 : luma];
  out[chroma] = in[chroma];
  out[chroma + 2] = in[chroma + 2];
}

CM_END_DECLS

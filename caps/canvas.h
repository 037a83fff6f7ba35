/* Round shapes and polygons, drawn as the runs of a frame's cells whose centres they hold. A cell's
 * centre is at its integer index. What lies outside the frame is cut off. */
#pragma once

#include "caps/labels.h"
#include "caps/region.h"

CM_BEGIN_DECLS

/* Coordinates and lengths lie within this of 0. */
#define CM_CANVAS_REACH 1e9

/* Begins zeroed but for the frame's size. Each drawing replaces the runs. */
typedef struct {
  int32_t width, height;
  CmLabelRun *runs; /* in row order, for free() */
  int64_t n_runs, capacity;
  int64_t effort; /* of all drawings so far, which has a limit */
} CmCanvas;

/* inner <= r < radius, at an angle from `from` up to `to`. */
typedef struct {
  double cx, cy, inner, radius;
  double from, to; /* degrees: 0 <= from < 360 and from < to <= from + 360 */
} CmRound;

typedef struct {
  double x, y;
} CmVertex;

/* Which side has a centre that lies on an edge. */
typedef enum { CM_TIES_TOP_LEFT, CM_TIES_BOTTOM_RIGHT } CmTies;

bool cm_draw_round(CmCanvas *canvas, const CmRound *round, CmStatus *status);

/* By the even-odd rule. A vertex whose x is NaN ends one closed outline, and another follows. */
bool cm_draw_polygon(CmCanvas *canvas, const CmVertex *vertices, int64_t count, CmTies ties,
                     CmStatus *status);

/* A box whose corners are quarters of an ellipse of that size: 0 by 0 for none, and the box's own
 * for an oval. */
bool cm_draw_box(CmCanvas *canvas, CmBox box, int64_t corner_width, int64_t corner_height,
                 CmStatus *status);

/* The cell nearest to each vertex, once. */
bool cm_draw_points(CmCanvas *canvas, const CmVertex *vertices, int64_t count, CmStatus *status);

CM_END_DECLS

/* The line of a plot. */
#pragma once

#include "plugin/view/pen.h"

G_BEGIN_DECLS

/* In pixels. `along` is y in an upright curve, else x. */
typedef struct {
  double along, across;
} CmPoint;

/* Joins points whose `along` ascends, inside a box. The line is broken where `across` is NaN. */
void cm_curve_draw(const CmPen *pen, CmRect box, const CmPoint *points, size_t count, bool upright,
                   uint32_t colour);

G_END_DECLS

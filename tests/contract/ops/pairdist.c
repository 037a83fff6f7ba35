#include <math.h>

#include "tests/contract/subjects.h"

static const gdouble upper_cutoff[] = {1e9, 330.5};

static gdouble distance(const Matrix *points, gint i, gint j) {
  gint64 squares = 0;
  for (gint x = 0; x < points->width; x++) {
    gint64 difference = CELL(points, x, i) - CELL(points, x, j);
    squares += difference * difference;
  }
  return sqrt((gdouble)squares);
}

static gboolean distances_agree(const GstStructure *record, const Matrix *frame,
                                const Matrix *earlier, gint setting) {
  gint64 pairs = 0;
  gdouble sum = 0;
  for (gint i = 0; i < frame->height; i++) {
    for (gint j = i + 1; j < frame->height; j++) {
      gdouble before = distance(earlier, i, j), change = distance(frame, i, j) - before;
      pairs += before < upper_cutoff[setting];
      sum += before < upper_cutoff[setting] ? change * change : 0;
    }
  }
  return int_field(record, "pairs") == pairs && has_about(record, "sum_sq_diff", sum);
}

const Stage pairdist_stages[] = {
    {"cudapairdist",
     "cudapairdist compare=previous",
     "upper-cutoff",
     {"1e9", "330.5"},
     .agrees = distances_agree,
     .needs_earlier = TRUE},
    {0},
};

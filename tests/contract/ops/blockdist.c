#include <stdlib.h>

#include "tests/contract/subjects.h"

static const gint valid_max[] = {60000, 100};

static gboolean mean_difference_agrees(const GstStructure *record, const gint *a, const gint *b,
                                       gint count, gint setting) {
  enum { VALUES = 256 };
  gint64 in_a[VALUES] = {0}, in_b[VALUES] = {0}, pairs = 0, sum = 0;
  for (gint i = 0; i < count; i++) {
    in_a[a[i]]++;
    in_b[b[i]]++;
  }
  for (gint x = 0; x < VALUES && x <= valid_max[setting]; x++) {
    for (gint y = 0; in_a[x] && y < VALUES && y <= valid_max[setting]; y++) {
      pairs += in_a[x] * in_b[y];
      sum += in_a[x] * in_b[y] * abs(x - y);
    }
  }
  return int_field(record, "count_a") * int_field(record, "count_b") == pairs &&
         has_about(record, "mean_abs_diff", (gdouble)sum / (gdouble)pairs);
}

static gboolean halves_agree(const GstStructure *record, const Matrix *frame, const Matrix *earlier,
                             gint setting) {
  gint half = frame->width * frame->height / 2;
  return mean_difference_agrees(record, frame->cells, frame->cells + half, half, setting);
}

static gboolean change_agrees(const GstStructure *record, const Matrix *frame,
                              const Matrix *earlier, gint setting) {
  return mean_difference_agrees(record, frame->cells, earlier->cells, frame->width * frame->height,
                                setting);
}

const Stage blockdist_stages[] = {
    {"cudablockdist-regions",
     "cudablockdist regions=\"half,columns=1,rows=2\"",
     "valid-max",
     {"60000", "100"},
     .agrees = halves_agree},
    {"cudablockdist-previous",
     "cudablockdist compare=previous",
     "valid-max",
     {"60000", "100"},
     .agrees = change_agrees,
     .needs_earlier = TRUE},
    {0},
};

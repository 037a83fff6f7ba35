#include "tests/contract/subjects.h"

static const gint valid_max[] = {60000, 100};

/* About the first cell, the first of these bins holds the cells at a distance below 5. */
static gboolean profiles_agree(const GstStructure *record, const Matrix *frame,
                               const Matrix *earlier, gint setting) {
  const GValue *counts = gst_structure_get_value(record, "counts");
  const GValue *intensity = gst_structure_get_value(record, "intensity");
  gint64 count = 0, sum = 0;
  for (gint y = 0; y < MIN(frame->height, 5); y++) {
    for (gint x = 0; x < MIN(frame->width, 5); x++) {
      gboolean counted = x * x + y * y < 25 && CELL(frame, x, y) <= valid_max[setting];
      count += counted;
      sum += counted ? CELL(frame, x, y) : 0;
    }
  }
  return g_value_get_int64(gst_value_array_get_value(counts, 0)) == count &&
         (count == 0 || g_value_get_double(gst_value_array_get_value(intensity, 0)) ==
                            (gdouble)sum / (gdouble)count);
}

const Stage radial_stages[] = {
    {"cudaradial",
     "cudaradial center-x=0 center-y=0 bins=4 min=0 max=20",
     "valid-max",
     {"60000", "100"},
     .agrees = profiles_agree},
    {0},
};

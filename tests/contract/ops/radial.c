#include "caps/type.h"
#include "tests/contract/subjects.h"

static const gint valid_max[] = {60000, 100};

static CmValue first_of(const GstStructure *record, const gchar *field) {
  CmValue first = {0};
  GstSample *array = gst_value_get_sample(gst_structure_get_value(record, field));
  gst_buffer_extract(gst_sample_get_buffer(array), 0, &first, sizeof first);
  return first;
}

/* About the first cell, the first of these bins holds the cells at a distance below 5. */
static gboolean profiles_agree(const GstStructure *record, const Matrix *frame,
                               const Matrix *earlier, gint setting) {
  gint64 count = 0, sum = 0;
  for (gint y = 0; y < MIN(frame->height, 5); y++) {
    for (gint x = 0; x < MIN(frame->width, 5); x++) {
      gboolean counted = x * x + y * y < 25 && CELL(frame, x, y) <= valid_max[setting];
      count += counted;
      sum += counted ? CELL(frame, x, y) : 0;
    }
  }
  return first_of(record, "counts").i == count &&
         (count == 0 || first_of(record, "intensity").f == (gdouble)sum / (gdouble)count);
}

const Stage radial_stages[] = {
    {"cudaradial",
     "cudaradial center-x=0 center-y=0 bins=4 min=0 max=20",
     "valid-max",
     {"60000", "100"},
     .agrees = profiles_agree},
    {0},
};

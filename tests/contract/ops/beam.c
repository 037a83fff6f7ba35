#include "tests/contract/subjects.h"

static const gint valid_max[] = {60000, 100};

/* The suite's frames hold no beam. The search for one must leave the reduction's results alone. */
static gboolean has_only_stats(const GstStructure *record, const Matrix *frame,
                               const Matrix *earlier, gint setting) {
  gint64 sum = 0;
  for (gint i = 0; i < frame->width * frame->height; i++)
    sum += frame->cells[i] <= valid_max[setting] ? frame->cells[i] : 0;
  return int_field(record, "sum") == sum && !gst_structure_has_field(record, "beam_x");
}

const Stage beam_stages[] = {
    {"cudareduce-beam",
     "cudareduce metrics=stats+beam",
     "valid-max",
     {"60000", "100"},
     .agrees = has_only_stats,
     .extras = 1},
    {0},
};

#include "tests/contract/subjects.h"

static const gint valid_max[] = {60000, 100};

static gboolean sums_agree(const GstStructure *record, const Matrix *frame, const Matrix *earlier,
                           gint setting) {
  gint64 count = 0, sum = 0;
  gint greatest = -1, at = 0;
  for (gint i = 0; i < frame->width * frame->height; i++) {
    if (frame->cells[i] > valid_max[setting])
      continue;
    count++;
    sum += frame->cells[i];
    at = frame->cells[i] > greatest ? i : at;
    greatest = MAX(greatest, frame->cells[i]);
  }
  return int_field(record, "count") == count && int_field(record, "sum") == sum &&
         int_field(record, "max_y") * frame->width + int_field(record, "max_x") == at;
}

const Stage reduce_stages[] = {
    {"cudareduce", "cudareduce", "valid-max", {"60000", "100"}, .agrees = sums_agree},
    {0},
};

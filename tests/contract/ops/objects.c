#include "tests/contract/subjects.h"

static const gint threshold[] = {120, 170};

/* Clears an object, and returns its cells. */
static gint erase(Matrix *marks, gint x, gint y) {
  if (x < 0 || y < 0 || x >= marks->width || y >= marks->height || !CELL(marks, x, y))
    return 0;
  CELL(marks, x, y) = 0;
  return 1 + erase(marks, x - 1, y) + erase(marks, x + 1, y) + erase(marks, x, y - 1) +
         erase(marks, x, y + 1);
}

static gboolean counts_agree(const GstStructure *record, const Matrix *frame, const Matrix *earlier,
                             gint setting) {
  g_autoptr(Matrix) marks = matrix_new(frame->width, frame->height);
  for (gint i = 0; i < frame->width * frame->height; i++)
    marks->cells[i] = frame->cells[i] >= threshold[setting];
  gint objects = 0, foreground = 0;
  for (gint i = 0; i < frame->width * frame->height; i++) {
    gint cells = erase(marks, i % frame->width, i / frame->width);
    objects += cells > 0;
    foreground += cells;
  }
  return int_field(record, "objects") == objects && int_field(record, "foreground") == foreground;
}

const Stage objects_stages[] = {
    {"cudaobjects",
     "cudaobjects connectivity=4 records=summary",
     "threshold",
     {"120", "170"},
     .agrees = counts_agree},
    {0},
};

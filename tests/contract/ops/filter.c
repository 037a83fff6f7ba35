#include "tests/contract/subjects.h"

static gint mirrored(gint place, gint size) {
  return place < 0 ? -1 - place : place >= size ? 2 * size - 1 - place : place;
}

/* The least value that more than half of the window's cells do not exceed. */
static gint median_at(const Matrix *input, gint x, gint y, gint size) {
  gint counts[256] = {0}, value = 0;
  for (gint i = 0; i < size * size; i++) {
    counts[CELL(input, mirrored(x + i % size - size / 2, input->width),
                mirrored(y + i / size - size / 2, input->height))]++;
  }
  for (gint seen = counts[0]; seen <= size * size / 2; seen += counts[value])
    value++;
  return value;
}

static Matrix *take_medians(const Matrix *input, gint setting) {
  Matrix *output = matrix_new(input->width, input->height);
  for (gint y = 0; y < input->height; y++) {
    for (gint x = 0; x < input->width; x++)
      CELL(output, x, y) = median_at(input, x, y, setting ? 5 : 3);
  }
  return output;
}

const Stage filter_stages[] = {
    {"cudafilter", "cudafilter filter=median", "size", {"3", "5"}, .make = take_medians},
    {0},
};

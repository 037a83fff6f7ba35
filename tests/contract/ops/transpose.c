#include "tests/contract/subjects.h"

static Matrix *turn(const Matrix *input, gint setting) {
  Matrix *output = matrix_new(input->height, input->width);
  for (gint y = 0; y < input->height; y++) {
    for (gint x = 0; x < input->width; x++)
      CELL(output, setting ? input->height - 1 - y : y, x) = CELL(input, x, y);
  }
  return output;
}

#define TURN "video-direction", {"ul-lr", "90r"}, .make = turn, .swaps_axes = TRUE

const Stage transpose_stages[] = {
    {"cudatranspose", "cudatranspose", TURN},
    {"cudatranspose-in-place", "cudatranspose in-place=true", TURN},
    {0},
};

#include "tests/contract/subjects.h"

static const gint modulus[] = {97, 11};

static Matrix *take_remainder(const Matrix *input, gint setting) {
  Matrix *output = matrix_new(input->width, input->height);
  for (gint i = 0; i < input->width * input->height; i++)
    output->cells[i] = input->cells[i] % modulus[setting];
  return output;
}

const Stage map_stages[] = {
    {"cudamap", "cudamap", "modulus", {"97", "11"}, .make = take_remainder},
    {0},
};

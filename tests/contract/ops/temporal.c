#include "tests/contract/subjects.h"

static Matrix *take_greater(const Matrix *input, const Matrix *earlier, gint setting) {
  Matrix *output = matrix_new(input->width, input->height);
  for (gint i = 0; i < input->width * input->height; i++)
    output->cells[i] = earlier ? MAX(input->cells[i], earlier->cells[i]) : input->cells[i];
  return output;
}

/* Every cell is valid with both settings, but only with the second must they be searched. */
const Stage temporal_stages[] = {
    {"cudatemporal",
     "cudatemporal operation=max sliding=true frames=2",
     "valid-max",
     {"65535", "200"},
     .combine = take_greater,
     .state_bytes = 13},
    {0},
};

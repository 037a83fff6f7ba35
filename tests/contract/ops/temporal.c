#include <math.h>

#include "tests/contract/subjects.h"

/* With the setting as `ddof`. An invalid result is 0. */
static Matrix *deviate(const Matrix *input, const Matrix *earlier, gint setting) {
  Matrix *output = matrix_new(input->width, input->height);
  for (gint i = 0; i < input->width * input->height; i++) {
    gdouble half = earlier ? (input->cells[i] - earlier->cells[i]) / 2.0 : 0;
    output->cells[i] = (gint)rint(sqrt(2 * half * half / (2 - setting)));
  }
  return output;
}

const Stage temporal_stages[] = {
    {"cudatemporal",
     "cudatemporal operation=stddev sliding=true frames=2 type=uint16",
     "ddof",
     {"0", "1"},
     .combine = deviate},
    {0},
};

#include "tests/kernels/objects_foreground.h"

#include <math.h>

#include "caps/ops/otsu.h"

/* Each cell in row order; NaN where it is invalid. */
static long double *valid_values(const CmObjectsJob *job) {
  const CmView *view = &job->view;
  long double *values = borrow(view->width * view->height, sizeof *values);
  for (int64_t i = 0; i < view->width * view->height; i++) {
    int64_t x = i % view->width, y = i / view->width;
    long double value = cell_number(view, x, y);
    bool masked = job->mask.data && cm_view_get(&job->mask, x / 8, y).u >> x % 8 & 1;
    bool inside = isfinite(value) && value >= job->valid_min && value <= job->valid_max;
    values[i] = inside && !masked ? value : NAN;
  }
  return values;
}

static bool is_strong(const CmObjectsJob *job, const long double *values, int64_t x, int64_t y) {
  const CmDispersion *test = &job->dispersion;
  int64_t width = job->view.width, reach = test->window / 2;
  double v = (double)values[y * width + x], m = 0, sum = 0, squares = 0;
  if (!(v > 0 && values[y * width + x] >= job->threshold))
    return false;
  for (int64_t column = x - reach; column <= x + reach; column++) {
    double column_sum = 0, column_squares = 0;
    for (int64_t row = y - reach; row <= y + reach; row++) {
      bool inside = column >= 0 && column < width && row >= 0 && row < job->view.height;
      double value = inside ? (double)values[row * width + column] : NAN;
      if (fabs(value) < 0x1p24) {
        m++;
        column_sum += value;
        column_squares += value * value;
      }
    }
    sum += column_sum;
    squares += column_squares;
  }
  return m >= 2 && sum >= 0 && m * v - sum > test->sigma_strong * sqrt(test->gain * sum * m) &&
         m * squares - sum * sum >
             test->gain * sum * (m - 1 + test->sigma_background * sqrt(2 * (m - 1)));
}

/* With the shared formulas, which the element's tests hold against scikit-image. */
static long double otsu_level(const CmView *view, const long double *values) {
  int64_t cells = view->width * view->height, least = -1, greatest = -1;
  for (int64_t i = 0; i < cells; i++) {
    least = !isnan(values[i]) && (least < 0 || values[i] < values[least]) ? i : least;
    greatest = !isnan(values[i]) && (greatest < 0 || values[i] > values[greatest]) ? i : greatest;
  }
  if (least < 0)
    return NAN;
#define VALUE(i) cm_view_get(view, (i) % view->width, (i) / view->width)
  CmOtsuBins bins = cm_otsu_bins(view->type, VALUE(least), VALUE(greatest));
  uint32_t *counts = borrow(bins.count, sizeof *counts);
  CmOtsuClass all = {0}, lower = {0};
  for (int64_t i = 0; i < cells; i++) {
    if (isnan(values[i]))
      continue;
    int32_t bin = cm_otsu_bin_of(&bins, VALUE(i));
    counts[bin]++;
    all = (CmOtsuClass){all.count + 1, all.sum + (uint64_t)bin};
  }
  int32_t best = 0;
  double best_score = 0;
  for (int32_t bin = 0; bin < bins.count; bin++) {
    lower = (CmOtsuClass){lower.count + counts[bin], lower.sum + (uint64_t)bin * counts[bin]};
    if (counts[bin] && cm_otsu_score(lower, all) > best_score) {
      best_score = cm_otsu_score(lower, all);
      best = bin;
    }
  }
  return number_of(view->type, cm_otsu_level(&bins, best));
}

bool *expected_foreground(const CmObjectsJob *job, double *level) {
  const CmView *view = &job->view;
  const long double *values = valid_values(job);
  bool otsu = job->method == CM_OBJECTS_OTSU;
  long double exact = otsu ? otsu_level(view, values) : job->threshold;
  *level = isfinite(exact) ? (double)exact : NAN;
  bool *marks = borrow(view->width * view->height, sizeof *marks);
  for (int64_t i = 0; i < view->width * view->height; i++) {
    if (job->method == CM_OBJECTS_DISPERSION)
      marks[i] = is_strong(job, values, i % view->width, i / view->width);
    else
      marks[i] = job->dark ? values[i] <= exact : otsu ? values[i] > exact : values[i] >= exact;
  }
  return marks;
}

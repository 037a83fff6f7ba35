#include <math.h>
#include <string.h>

#include "caps/ops/pairdist.h"
#include "tests/kernels/inputs.h"

/* A job on frames widened to double. */
typedef struct {
  const CmPairdistJob *job;
  double *frame, *reference;
  double precision; /* of one distance; 0 where the job's arithmetic must be the same as ours */
} Problem;

typedef struct {
  bool used;
  double gap, error;
} Pair;

typedef struct {
  CmPairdistTotals totals;
  long double sum, sum_error;
  double max_error;
} Expected;

static double *widened(const CmView *view) {
  double *values = borrow(view->width * view->height, sizeof *values);
  for (int64_t i = 0; i < view->width * view->height; i++)
    values[i] = (double)cell_number(view, i % view->width, i / view->width);
  return values;
}

/* Adds to `size` the lengths that rounding errors grow with. */
static double distance(const CmPairdistJob *job, const double *values, bool periodic, int64_t i,
                       int64_t j, double *size) {
  int64_t width = job->view.width;
  if (job->distances)
    return values[i * width + j];
  double squares = 0;
  for (int64_t axis = 0; axis < width; axis++) {
    double apart = values[i * width + axis] - values[j * width + axis];
    *size += fabs(apart);
    if (periodic)
      apart -= job->box[axis] * rint(apart / job->box[axis]);
    squares += apart * apart;
  }
  return sqrt(squares);
}

static Pair pair_of(const Problem *problem, int64_t i, int64_t j) {
  const CmPairdistJob *job = problem->job;
  double size = 0, own = distance(job, problem->frame, job->periodic, i, j, &size);
  double reference = distance(job, problem->reference, job->reference_periodic, i, j, &size);
  return (Pair){isfinite(own) && isfinite(reference) && reference > job->lower_cutoff &&
                    reference < job->upper_cutoff,
                fabs(own - reference), size * problem->precision};
}

static Expected expected_of(const Problem *problem) {
  Expected expected = {0};
  for (int64_t i = 0; i < problem->job->view.height; i++) {
    for (int64_t j = i + 1; j < problem->job->view.height; j++) {
      Pair pair = pair_of(problem, i, j);
      if (!pair.used)
        continue;
      if (expected.totals.pairs++ == 0 || pair.gap > expected.totals.max_abs_diff) {
        expected.totals.max_abs_diff = pair.gap;
        expected.totals.max_i = i;
        expected.totals.max_j = j;
      }
      expected.sum += pair.gap * pair.gap;
      expected.sum_error += (2 * pair.gap + pair.error) * pair.error;
      expected.max_error = pair.error > expected.max_error ? pair.error : expected.max_error;
    }
  }
  expected.sum_error += expected.sum * (problem->precision > 1e-10 ? 1e-5 : 1e-10);
  return expected;
}

static void check_totals(Trial *trial, const Problem *problem, const CmPairdistTotals *got,
                         const Expected *expected) {
  expect_whole(trial, "pairs", 0, got->pairs, expected->totals.pairs);
  expect_near(trial, "sum_sq_diff", 0, got->sum_sq_diff, expected->sum, expected->sum_error);
  if (expected->totals.pairs == 0)
    return;
  expect_near(trial, "max_abs_diff", 0, got->max_abs_diff, expected->totals.max_abs_diff,
              expected->max_error);
  if (problem->precision == 0 || expected->sum == 0) {
    expect_whole(trial, "max_i", 0, got->max_i, expected->totals.max_i);
    expect_whole(trial, "max_j", 0, got->max_j, expected->totals.max_j);
  } else if (expect(trial,
                    got->max_i >= 0 && got->max_i < got->max_j &&
                        got->max_j < problem->job->view.height,
                    "max_i and max_j are no pair")) {
    Pair pair = pair_of(problem, got->max_i, got->max_j);
    expect(trial, pair.used, "max_i and max_j are a pair that is left out");
    expect_near(trial, "the gap at max_i and max_j", 0, pair.gap, expected->totals.max_abs_diff,
                2 * expected->max_error);
  }
}

/* Points on a lattice have many ties, and squared distances that are exact. */
static void fill_points(Trial *trial, const Frame *frame, bool lattice, double origin,
                        double extent) {
  const CmView *view = &frame->view;
  for (int64_t i = 0; i < view->width * view->height; i++) {
    CmValue value = {.i = random_below(trial, lattice ? 5 : 100)};
    if (cm_type_is_float(view->type))
      value.f = lattice ? (double)value.i : (origin + random_unit(trial)) * extent;
    set_cell(view, i % view->width, i / view->width, value);
  }
  spoil_frame(trial, frame);
}

/* Some have squares beyond what the quick kernels of either type can take. */
static double random_extent(Trial *trial, CmType type, CmType other) {
  static const double extents[] = {30, 30, 30, 30, 1e-25, 1e25, 1e-130, 1e146};
  return extents[random_below(trial, type == CM_FLOAT64 && other == CM_FLOAT64 ? 8 : 6)];
}

/* The reference's points, each moved by a small part of the `extent`. */
static void nudge_points(Trial *trial, const CmView *view, const CmView *reference, double extent) {
  double most = extent * (one_in(trial, 2) ? 1e-4 : 1e-11);
  describe(trial, " nudged=%g", most);
  for (int64_t i = 0; i < view->width * view->height; i++) {
    int64_t axis = i % view->width, point = i / view->width;
    double from = (double)cell_number(reference, axis, point);
    set_cell(view, axis, point, (CmValue){.f = from + most * (random_unit(trial) - 0.5)});
  }
}

/* Cutoffs that a distance can equal are taken only where distances are exact. */
static void choose_limits(Trial *trial, CmPairdistJob *job, bool exact, double extent) {
  job->lower_cutoff = one_in(trial, 4) ? (exact ? 1 : extent * random_unit(trial) / 3) : -INFINITY;
  job->upper_cutoff = one_in(trial, 4) ? (exact ? 3 : extent * (random_unit(trial) + 1)) : INFINITY;
  job->periodic =
      !job->distances && !exact && job->view.width <= CM_PAIRDIST_MAX_BOX && one_in(trial, 3);
  job->reference_periodic = job->periodic && one_in(trial, 2);
  for (int axis = 0; job->periodic && axis < job->view.width; axis++)
    job->box[axis] = extent * (0.3 + random_unit(trial));
  describe(trial, " cutoffs=%g..%g periodic=%d,%d", job->lower_cutoff, job->upper_cutoff,
           job->periodic, job->reference_periodic);
}

void check_pairdist(Trial *trial) {
  static const int widths[] = {1, 2, 2, 3, 3, 3, 3, 3, 4, 7, 16, 19, 70};
  CmPairdistJob job = {.distances = one_in(trial, 4)};
  int64_t width = RANDOM_OF(trial, widths);
  int64_t most = (int64_t)sqrt((double)trial->cells * (job.distances ? 1 : 12.0 / (double)width));
  int64_t count = trial->cells < 10000 ? 1 + random_below(trial, one_in(trial, 4) ? 4 : most)
                                       : most - random_below(trial, most / 2);
  Size size = {job.distances ? count : width, count};
  CmType type = one_in(trial, 2) ? CM_FLOAT32 : one_in(trial, 2) ? CM_FLOAT64 : random_type(trial);
  Frame frame = random_frame(trial, job.distances ? "distances" : "points", type, size, LAYOUT_ANY);
  CmType other = one_in(trial, 4) ? random_type(trial) : type;
  Frame reference = random_frame(trial, "reference", other, size, LAYOUT_ANY);
  bool lattice = one_in(trial, 3);
  bool wide = type >= CM_FLOAT32 && other >= CM_FLOAT32;
  double extent = wide ? random_extent(trial, type, other) : 30;
  double origin = one_in(trial, 4) ? 1000 : -0.5;
  describe(trial, " lattice=%d extent=%g origin=%g", lattice, extent, origin);
  fill_points(trial, &frame, lattice, origin, extent);
  fill_points(trial, &reference, lattice, origin, extent);
  if (wide && !lattice && one_in(trial, 3))
    nudge_points(trial, &frame.view, &reference.view, extent);
  job.view = frame.view;
  choose_limits(trial, &job, lattice, extent);
  Problem problem = {&job, widened(&frame.view), widened(&reference.view), 0};
  if (!job.distances)
    problem.precision = type == CM_FLOAT32 && other == CM_FLOAT32 ? 5e-7 : lattice ? 0 : 1e-14;
  Expected expected = expected_of(&problem);
  while (next_target(trial)) {
    job.view = upload(trial, &frame);
    job.reference = upload(trial, &reference);
    memset(&job.totals, 0x55, sizeof job.totals);
    if (launch(trial, &job))
      check_totals(trial, &problem, &job.totals, &expected);
  }
}

#include <math.h>

#include "caps/ops/blockdist.h"
#include "tests/kernels/inputs.h"

#define TOLERANCE 1e-10L

enum { FEW_PAIRS = 20000 };

typedef struct {
  Sample *samples; /* ascending */
  int64_t count;
} Values;

/* The integrals of the cumulative distributions as fractions. */
typedef struct {
  int64_t count_a, count_b;
  long double crossing, absolute, squared;
} Expected;

static Values values_of(const CmBlockdistJob *job, const CmView *view, int64_t index) {
  Values values;
  values.samples =
      valid_samples(view, job->regions, index, job->valid_min, job->valid_max, &values.count);
  for (int64_t i = 0; job->earlier.data && job->earlier.type != job->view.type && i < values.count;
       i++)
    values.samples[i].value = (double)values.samples[i].value;
  sort_samples(values.samples, values.count);
  return values;
}

static long double mean_over_pairs(Values a, Values b) {
  long double sum = 0;
  for (int64_t i = 0; i < a.count; i++) {
    for (int64_t j = 0; j < b.count; j++)
      sum += fabsl(a.samples[i].value - b.samples[j].value);
  }
  return sum / (a.count * b.count);
}

static Expected expected_of(Values a, Values b) {
  Expected expected = {.count_a = a.count, .count_b = b.count};
  if (a.count == 0 || b.count == 0)
    return expected;
  long double last = 0, pairs = (long double)a.count * b.count;
  for (int64_t i = 0, j = 0; i < a.count || j < b.count;) {
    bool from_a = j == b.count || (i < a.count && a.samples[i].value < b.samples[j].value);
    long double value = from_a ? a.samples[i].value : b.samples[j].value;
    long double apart = fabsl((long double)(i * b.count - j * a.count)) / pairs;
    expected.crossing += (i * (b.count - j) + j * (a.count - i)) / pairs * (value - last);
    expected.absolute += apart * (value - last);
    expected.squared += apart * apart * (value - last);
    last = value;
    i += from_a;
    j += !from_a;
  }
  if (pairs <= FEW_PAIRS)
    expected.crossing = mean_over_pairs(a, b);
  return expected;
}

static Expected *expected_pairs(const CmBlockdistJob *job) {
  int32_t regions = job->regions->n_regions;
  Expected *pairs = borrow(cm_blockdist_pair_count(job), sizeof *pairs), *next = pairs;
  Values *values = borrow(regions, sizeof *values);
  for (int32_t a = 0; a < regions; a++)
    values[a] = values_of(job, &job->view, a);
  for (int32_t a = 0; a < regions; a++) {
    if (job->earlier.data)
      *next++ = expected_of(values[a], values_of(job, &job->earlier, a));
    for (int32_t b = a + 1; !job->earlier.data && b < regions; b++)
      *next++ = expected_of(values[a], values[b]);
  }
  return pairs;
}

static void check_pair(Trial *trial, int64_t index, const CmPairTotals *got,
                       const Expected *expected) {
  expect_whole(trial, "count_a", index, got->count_a, expected->count_a);
  expect_whole(trial, "count_b", index, got->count_b, expected->count_b);
  long double unit = (long double)expected->count_a * expected->count_b;
  if (unit > 0)
    unit *= cm_blockdist_unit(expected->count_a, expected->count_b);
  long double crossing = expected->crossing * unit, absolute = expected->absolute * unit;
  long double squared = expected->squared * unit * unit;
  expect_near(trial, "crossing", index, got->integrals.crossing, crossing, TOLERANCE * crossing);
  expect_near(trial, "absolute", index, got->integrals.absolute, absolute, TOLERANCE * absolute);
  expect_near(trial, "squared", index, got->integrals.squared, squared, TOLERANCE * squared);
}

/* Many cells with nearly or just the same value, and some far from all: what is hardest for a sort
 * that cuts ranges evenly. */
static void fill_clusters(Trial *trial, const CmView *view) {
  static const int counts[] = {3, 40, 500, 5000}, widths[] = {1, 2, 30};
  int clusters = RANDOM_OF(trial, counts), width = RANDOM_OF(trial, widths);
  describe(trial, " clusters=%d width=%d", clusters, width);
  for (int64_t i = 0; i < view->width * view->height; i++) {
    int64_t middle = one_in(trial, 3000) ? 30000 : random_below(trial, clusters) - 2;
    CmValue value = {.i = middle * 65536 + random_below(trial, width)};
    if (cm_type_is_float(view->type))
      value.f = (double)value.i * 0x1p-16;
    set_cell(view, i % view->width, i / view->width, value);
  }
}

static void fill_values(Trial *trial, const Frame *frame) {
  if (cm_type_size(frame->view.type) >= 4 && one_in(trial, 4))
    fill_clusters(trial, &frame->view);
  else
    fill_frame(trial, frame, 900);
}

void check_blockdist(Trial *trial) {
  trial->cells /= trial->cells > 100000 ? 3 : 1;
  Size size = random_size(trial);
  /* Many regions whose values can be counted, which the GPU takes in tiles of pairs. */
  bool large = trial->cells > 100000, tiled = one_in(trial, 8);
  CmType own_type = !tiled ? random_type(trial) : large ? CM_UINT16 : CM_UINT8;
  Frame frame = random_frame(trial, "frame", own_type, size, LAYOUT_ANY), earlier = {0};
  fill_values(trial, &frame);
  if (!tiled && one_in(trial, 2)) {
    CmType type = one_in(trial, 4) ? random_type(trial) : frame.view.type;
    earlier = random_frame(trial, "earlier", type, size, LAYOUT_ANY);
    fill_values(trial, &earlier);
  }
  CmBlockdistJob job = {.view = frame.view, .earlier = earlier.view};
  job.regions = earlier.bytes ? random_regions(trial, size, 1, 200)
                : tiled       ? random_regions(trial, size, 12, large ? 16 : 36)
                              : random_regions(trial, size, 2, large ? 9 : 36);
  random_bounds(trial, "valid", &frame.view, &job.valid_min, &job.valid_max);
  const Expected *expected = expected_pairs(&job);
  while (next_target(trial)) {
    job.view = upload(trial, &frame);
    job.earlier = upload(trial, &earlier);
    job.pairs = NULL;
    if (!launch(trial, &job))
      continue;
    for (int64_t i = 0; i < cm_blockdist_pair_count(&job); i++)
      check_pair(trial, i, &job.pairs[i], &expected[i]);
  }
  cm_region_set_free(job.regions);
}

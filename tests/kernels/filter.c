#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "caps/ops/filter.h"
#include "tests/kernels/inputs.h"

/* The input as numbers, with NaN in its invalid cells, and the weights of a window on it. */
typedef struct {
  CmFilterJob job;
  long double *cells, *weights;
  int width, height;
} Problem;

/* NaN for an invalid cell. */
typedef struct {
  long double value, tolerance;
} Wanted;

static int64_t folded(int64_t place, int64_t size) {
  while (place < 0 || place >= size)
    place = place < 0 ? -1 - place : 2 * size - 1 - place;
  return place;
}

static long double at(const Problem *problem, int64_t x, int64_t y) {
  const CmView *from = &problem->job.from;
  return problem->cells[folded(y, from->height) * from->width + folded(x, from->width)];
}

static long double unit_of(const Problem *problem) {
  return problem->job.to.type == CM_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

static Wanted weighted(const Problem *problem, int64_t x, int64_t y, bool smooths) {
  long double sum = 0, size = 0, total = 0;
  const long double *weight = problem->weights;
  for (int v = 0; weight && v < problem->height; v++) {
    for (int u = 0; u < problem->width; u++, weight++) {
      long double cell = at(problem, x + u - problem->width / 2, y + v - problem->height / 2);
      if (*weight != 0 && !(smooths && isnan(cell))) {
        sum += *weight * cell;
        size += fabsl(*weight * cell);
        total += *weight;
      }
    }
  }
  if (!smooths)
    return (Wanted){sum, 1e-14 * size + unit_of(problem) * fabsl(sum)};
  return (Wanted){isnan(at(problem, x, y)) ? NAN : sum / total,
                  (problem->job.to.type == CM_FLOAT32 ? 2e-6 : 1e-13) * size / total};
}

static Wanted derivative(const Problem *problem, int64_t x, int64_t y) {
  long double centre = at(problem, x, y), across = 0, down = 0, laplacian = 0, size = 0;
  for (int i = 0; i < 9; i++) {
    int u = i % 3 - 1, v = i / 3 - 1;
    long double cell = at(problem, x + u, y + v);
    /* 64-bit integers are rounded as they are read. */
    size += isnan(cell) ? 0 : fabsl(cell - centre) + (fabsl(cell) > 0x1p53 ? fabsl(cell) : 0);
    across += u * (v ? 1 : 2) * (cell - centre);
    down += v * (u ? 1 : 2) * (cell - centre);
    laplacian += i % 2 ? cell - centre : 0;
  }
  return (Wanted){problem->job.filter == CM_FILTER_SOBEL ? hypotl(across, down) + 0 * centre
                                                         : laplacian,
                  8 * unit_of(problem) * size};
}

static Wanted median(const Problem *problem, int64_t x, int64_t y) {
  const CmFilterJob *job = &problem->job;
  bool repairs = job->filter == CM_FILTER_REPAIR;
  if (repairs != (isnan(at(problem, x, y)) != 0))
    return (Wanted){at(problem, x, y), 0};
  Sample samples[CM_MAX_MEDIAN * CM_MAX_MEDIAN];
  int count = 0;
  for (int i = 0; i < job->size * job->size; i++) {
    int64_t u = x + i % job->size - job->size / 2, v = y + i / job->size - job->size / 2;
    bool inside = u == folded(u, job->from.width) && v == folded(v, job->from.height);
    if (!isnan(at(problem, u, v)) && (inside || !repairs))
      samples[count++] = (Sample){.value = at(problem, u, v)};
  }
  if (count == 0)
    return (Wanted){NAN, 0};
  sort_samples(samples, count);
  long double lower = samples[(count - 1) / 2].value, upper = samples[count / 2].value;
  long double mean = (lower + upper) / 2;
  if (job->to.type == CM_FLOAT16)
    return (Wanted){cm_half_to_double(cm_half_from_double((double)mean)), 0};
  if (cm_type_is_float(job->to.type))
    return (Wanted){mean, count % 2 ? 0 : unit_of(problem) * fabsl(mean)};
  CmInt128 twice = (CmInt128)lower + (CmInt128)upper, below = twice >> 1;
  return (Wanted){(long double)(below + (twice & 1 && below & 1)), 0};
}

static Wanted binned(const Problem *problem, int64_t x, int64_t y) {
  int size = problem->job.size;
  long double sum = 0, magnitude = 0;
  for (int i = 0; i < size * size; i++) {
    long double cell = at(problem, x * size + i % size, y * size + i / size);
    sum += cell;
    magnitude += fabsl(cell);
  }
  bool exact = cm_type_is_exact(problem->job.from.type);
  return (Wanted){sum, exact ? 0 : 1e-13 * magnitude + unit_of(problem) * fabsl(sum)};
}

static Wanted wanted_at(const Problem *problem, int64_t x, int64_t y) {
  switch (problem->job.filter) {
  case CM_FILTER_MEDIAN:
  case CM_FILTER_REPAIR:
    return median(problem, x, y);
  case CM_FILTER_LAPLACIAN:
  case CM_FILTER_SOBEL:
    return derivative(problem, x, y);
  case CM_FILTER_BIN:
    return binned(problem, x, y);
  default:
    return weighted(problem, x, y, problem->job.filter != CM_FILTER_KERNEL);
  }
}

static void choose_smoothing(Trial *trial, Problem *problem) {
  static const double sigmas[] = {0, 0.3, 0.7, 1, 1, 1.3, 2, 2, 2.2, 4, 4.2, 6};
  static const int sizes[] = {1, 2, 3, 3, 4, 5, 9, 10, 17, 18, 33, 34, 50};
  CmFilterJob *job = &problem->job;
  bool box = job->filter == CM_FILTER_BOX;
  job->sigma = RANDOM_OF(trial, sigmas);
  job->size = RANDOM_OF(trial, sizes);
  int side = box ? job->size : 2 * (int)floor(4 * job->sigma + 0.5) + 1, radius = side / 2;
  problem->width = problem->height = side;
  problem->weights = borrow((int64_t)side * side, sizeof(long double));
  for (int i = 0; i < side * side; i++) {
    int u = i % side - radius, v = i / side - radius;
    problem->weights[i] =
        box || side == 1 ? 1 : exp(-(u * u + v * v) / (2 * job->sigma * job->sigma));
  }
}

static Frame choose_kernel(Trial *trial, Problem *problem) {
  problem->width = 1 + (int)random_below(trial, one_in(trial, 3) ? 40 : 5);
  problem->height = 1 + (int)random_below(trial, one_in(trial, 3) ? 20 : 5);
  int count = problem->width * problem->height;
  Frame kernel = random_frame(trial, "kernel", CM_FLOAT64, (Size){problem->width, problem->height},
                              LAYOUT_PACKED);
  problem->weights = borrow(count, sizeof(long double));
  for (int i = 0; i < count; i++) {
    double weight = one_in(trial, 3) ? 0 : 2 * random_unit(trial) - 1;
    problem->weights[i] = ((double *)kernel.view.data)[i] = weight;
  }
  return kernel;
}

static Frame choose_mask(Trial *trial, Size size) {
  static const int rarities[] = {1, 2, 10, 300, 5000};
  Frame mask = random_frame(trial, "mask", CM_UINT8, (Size){(size.width + 7) / 8, size.height},
                            LAYOUT_PACKED);
  uint8_t *bytes = mask.view.data;
  int rarity = RANDOM_OF(trial, rarities);
  for (int64_t i = 0; i < mask.view.width * size.height; i++) {
    int64_t left = size.width - i % mask.view.width * 8;
    bytes[i] = !one_in(trial, rarity) ? 0 : one_in(trial, 2) ? UINT8_MAX : bytes[i];
    bytes[i] &= left < 8 ? (1 << left) - 1 : UINT8_MAX;
  }
  return mask;
}

static bool is_masked(const CmView *mask, int64_t x, int64_t y) {
  return mask->data && ((uint8_t *)mask->data)[y * mask->stride + x / 8] >> x % 8 & 1;
}

static void read_cells(Problem *problem) {
  const CmFilterJob *job = &problem->job;
  int64_t width = job->from.width;
  problem->cells = borrow(width * job->from.height, sizeof(long double));
  for (int64_t i = 0; i < width * job->from.height; i++) {
    CmValue value = cm_view_get(&job->from, i % width, i / width);
    bool valid = cm_range_holds(job->from.type, &job->valid, value) &&
                 !is_masked(&job->mask, i % width, i / width);
    problem->cells[i] = valid ? number_of(job->from.type, value) : NAN;
  }
}

static bool shows_invalid(const CmFilterJob *job, const CmView *got, int64_t x, int64_t y) {
  CmValue value = cm_view_get(got, x, y);
  if (cm_type_is_float(got->type))
    return isnan(value.f);
  if (job->filter == CM_FILTER_BIN)
    return value.u == cm_type_greatest(got->type).u;
  return job->valid.everything ? value.u == cm_view_get(&job->from, x, y).u
                               : !cm_range_holds(got->type, &job->valid, value);
}

static void check_cell(Trial *trial, const CmFilterJob *job, const CmView *got, int64_t cell,
                       Wanted wanted) {
  int64_t x = cell % got->width, y = cell / got->width;
  long double value = cell_number(got, x, y);
  bool single = got->type == CM_FLOAT32;
  if (isnan(wanted.value))
    expect(trial, shows_invalid(job, got, x, y), "cell %" PRId64 " is %Lg, not invalid", cell,
           value);
  else if (!cm_type_is_float(got->type))
    expect_whole(trial, "cell", cell, isnan(value) ? 0 : (CmInt128)value, (CmInt128)wanted.value);
  else if (wanted.tolerance < (single ? FLT_MAX : DBL_MAX) * 1e-7 &&
           fabsl(wanted.value) <= (single ? FLT_MAX : DBL_MAX)) /* or a sum may overflow */
    expect_near(trial, "cell", cell, (double)value, wanted.value,
                wanted.tolerance + (wanted.tolerance ? (single ? 1e-41 : 1e-319) : 0));
}

static void check_untouched(Trial *trial, const Frame *to, const uint8_t *bytes) {
  int64_t first = (uint8_t *)to->view.data - to->bytes;
  for (int64_t i = 0; i < (int64_t)to->size; i++) {
    bool own = i >= first && (i - first) % to->view.stride < to->view.width * to->view.step;
    if (!own && bytes[i] != to->bytes[i])
      expect(trial, false, "byte %" PRId64 " is no cell's, and has changed", i);
  }
}

/* On a GPU, slender frames and a camera's have kernels of their own. */
static Size choose_shape(Trial *trial, bool camera) {
  if (camera)
    return (Size){16 * (1 + random_below(trial, 20)), 1 + random_below(trial, 40)};
  if (!one_in(trial, 4))
    return random_size(trial);
  int64_t side = 1 + random_below(trial, one_in(trial, 4) ? 70 : 24);
  int64_t length = 100 + random_below(trial, 10000 / side);
  return one_in(trial, 2) ? (Size){length, side} : (Size){side, length};
}

static Size choose_sizes(Trial *trial, Problem *problem, Size size, Frame *kernel) {
  static const int bins[] = {1, 2, 2, 2, 3, 4, 4, 5, 8, 16, 17, 100, CM_MAX_BIN};
  CmFilterJob *job = &problem->job;
  job->size = 3 + 2 * (int)random_below(trial, 3);
  problem->width = problem->height = job->size;
  if (job->filter == CM_FILTER_GAUSSIAN || job->filter == CM_FILTER_BOX)
    choose_smoothing(trial, problem);
  if (job->filter == CM_FILTER_KERNEL)
    *kernel = choose_kernel(trial, problem);
  if (job->filter == CM_FILTER_BIN) {
    problem->width = problem->height = job->size = RANDOM_OF(trial, bins);
    job->size = size.width > 2000 && job->size > 17 ? 7 : job->size;
    size = (Size){size.width < job->size ? job->size + size.width : size.width,
                  size.height < job->size ? job->size : size.height};
  }
  describe(trial, " filter=%d size=%d sigma=%g", job->filter, job->size, job->sigma);
  return size;
}

void check_filter(Trial *trial) {
  enum { MOST_TERMS = 200000 };
  trial->cells = trial->cells > 100000 ? 700000 : trial->cells > 4000 ? 30000 : 4000;
  Problem problem = {.job.filter = (CmFilter)random_below(trial, CM_FILTER_REPAIR + 1)};
  CmFilterJob *job = &problem.job;
  Frame kernel = {0}, mask = {0};
  bool camera = one_in(trial, 5);
  Size size = choose_sizes(trial, &problem, choose_shape(trial, camera), &kernel);
  CmType type = !camera ? random_type(trial) : one_in(trial, 2) ? CM_UINT8 : CM_UINT16;
  Frame from = random_frame(trial, "from", type, size, camera ? LAYOUT_PACKED : LAYOUT_ANY);
  fill_frame(trial, &from, 1000);
  if (one_in(trial, 3))
    spoil_frame(trial, &from);
  double low = -INFINITY, high = INFINITY;
  if (!camera && one_in(trial, 3))
    random_bounds(trial, "valid", &from.view, &low, &high);
  if (!camera && one_in(trial, 3))
    mask = choose_mask(trial, size);
  int shrink = job->filter == CM_FILTER_BIN ? job->size : 1;
  Frame to = random_frame(trial, "to", cm_filter_result(job->filter, job->size, type),
                          (Size){size.width / shrink, size.height / shrink}, LAYOUT_PADDED);
  to.view.swapped = to.view.type == CM_UINT16 && one_in(trial, 4);
  job->from = from.view;
  job->to = to.view;
  job->mask = mask.view;
  job->valid = cm_range_new(type, low, high);
  read_cells(&problem);

  /* Where windows are large, cells are checked at even intervals. */
  int64_t cells = to.view.width * to.view.height;
  int64_t interval = (cells * problem.width * problem.height / MOST_TERMS) | 1;
  Wanted *wanted = borrow(cells / interval + 1, sizeof *wanted);
  for (int64_t cell = cells - 1; cell >= 0; cell -= interval)
    wanted[cell / interval] = wanted_at(&problem, cell % to.view.width, cell / to.view.width);

  while (next_target(trial)) {
    CmFilterJob placed = *job;
    placed.from = upload(trial, &from);
    placed.to = upload(trial, &to);
    placed.kernel = upload(trial, &kernel);
    placed.mask = upload(trial, &mask);
    if (!launch(trial, &placed))
      continue;
    const uint8_t *bytes = download(trial, &to, &placed.to);
    CmView got = to.view;
    got.data = (uint8_t *)bytes + ((uint8_t *)to.view.data - to.bytes);
    for (int64_t cell = cells - 1; cell >= 0; cell -= interval)
      check_cell(trial, job, &got, cell, wanted[cell / interval]);
    check_untouched(trial, &to, bytes);
  }
}

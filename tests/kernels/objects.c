#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "caps/ops/weights.h"
#include "tests/kernels/objects_foreground.h"

typedef struct {
  CmObjectsSummary summary;
  CmObject *objects;
} Expected;

/* Lists an object's cells from its first, and clears their marks. */
static int64_t flood(const CmObjectsJob *job, bool *marks, CmCell first, CmCell *cells) {
  int64_t count = 1, width = job->view.width;
  cells[0] = first;
  marks[first.y * width + first.x] = false;
  for (int64_t next = 0; next < count; next++) {
    for (int way = 0; way < 9; way++) {
      CmCell cell = {cells[next].x + way % 3 - 1, cells[next].y + way / 3 - 1};
      if ((way % 2 || job->diagonal) && cell.x >= 0 && cell.x < width && cell.y >= 0 &&
          cell.y < job->view.height && marks[cell.y * width + cell.x]) {
        marks[cell.y * width + cell.x] = false;
        cells[count++] = cell;
      }
    }
  }
  return count;
}

static CmObject bounds_of(const CmView *view, const CmCell *cells, int64_t count) {
  CmObject object = {.count = count, .left = INT32_MAX, .top = cells[0].y};
  for (int64_t i = 0; i < count; i++) {
    CmValue value = cm_view_get(view, cells[i].x, cells[i].y);
    uint32_t at = (uint32_t)(cells[i].y * view->width + cells[i].x);
    long double number = number_of(view->type, value);
    long double min = number_of(view->type, object.min), max = number_of(view->type, object.max);
    if (i == 0 || number < min || (number == min && at < object.min_at)) {
      object.min = value;
      object.min_at = at;
    }
    if (i == 0 || number > max || (number == max && at < object.max_at)) {
      object.max = value;
      object.max_at = at;
    }
    object.left = cells[i].x < object.left ? cells[i].x : object.left;
    object.right = cells[i].x > object.right ? cells[i].x : object.right;
    object.bottom = cells[i].y > object.bottom ? cells[i].y : object.bottom;
  }
  return object;
}

static void add_sums(const CmView *view, const CmCell *cells, CmObject *object) {
  bool exact = cm_type_is_exact(view->type);
  CmWeights weights = cm_weights_new(view, object->min, object->max);
  for (int64_t i = 0; i < object->count; i++) {
    CmInt128 x = cells[i].x, y = cells[i].y;
    CmInt128 w =
        (CmInt128)ldexpl(cell_number(view, cells[i].x, cells[i].y), exact ? 0 : weights.exponent);
    CmInt128 d = exact ? w : (w - weights.least) >> weights.cut;
    const CmInt128 terms[CM_SUM_COUNT] = {w, w * x, w * y, w * x * x, w * y * y,     w * x * y, x,
                                          y, x * x, y * y, x * y,     exact ? 0 : d, d * d};
    for (int sum = 0; sum < CM_SUM_COUNT; sum++)
      object->sums[sum] += terms[sum];
  }
}

static Expected expected_of(const CmObjectsJob *job) {
  const CmView *view = &job->view;
  int64_t n_cells = view->width * view->height, most = 0;
  Expected expected = {0};
  bool *marks = expected_foreground(job, &expected.summary.level);
  for (int64_t i = 0; i < n_cells; i++)
    most += marks[i] && (i % view->width == 0 || !marks[i - 1]);
  expected.objects = borrow(job->lists ? most + 1 : 1, sizeof(CmObject));
  CmCell *cells = borrow(n_cells, sizeof *cells);
  for (int64_t i = 0; i < n_cells; i++) {
    if (!marks[i])
      continue;
    CmCell first = {(int32_t)(i % view->width), (int32_t)(i / view->width)};
    CmObject object = bounds_of(view, cells, flood(job, marks, first, cells));
    bool on_edge = object.left == 0 || object.top == 0 || object.right == view->width - 1 ||
                   object.bottom == view->height - 1;
    if (object.count < job->min_count || object.count > job->max_count ||
        (on_edge && job->exclude_edges))
      continue;
    if (job->lists) {
      add_sums(view, cells, &object);
      expected.objects[expected.summary.objects] = object;
    }
    expected.summary.objects++;
    expected.summary.foreground += object.count;
  }
  return expected;
}

static void check_object(Trial *trial, const CmObjectsJob *job, int64_t i, const CmObject *wanted) {
  static const char *const names[CM_SUM_COUNT] = {
      "w", "wx", "wy", "wxx", "wyy", "wxy", "x", "y", "xx", "yy", "xy", "deviations", "squares"};
  const CmObject *got = &job->objects[i];
  expect_whole(trial, "count", i, got->count, wanted->count);
  expect_whole(trial, "left", i, got->left, wanted->left);
  expect_whole(trial, "top", i, got->top, wanted->top);
  expect_whole(trial, "right", i, got->right, wanted->right);
  expect_whole(trial, "bottom", i, got->bottom, wanted->bottom);
  for (int sum = 0; sum < CM_SUM_COUNT; sum++) {
    if (job->weighs || (sum >= CM_SUM_X && sum <= CM_SUM_XY))
      expect_whole(trial, names[sum], i, got->sums[sum], wanted->sums[sum]);
  }
  if (!job->weighs)
    return;
  CmType type = job->view.type;
  expect(trial,
         number_of(type, got->min) == number_of(type, wanted->min) &&
             number_of(type, got->max) == number_of(type, wanted->max),
         "the extremes of object %" PRId64 " differ", i);
  expect_whole(trial, "min_at", i, got->min_at, wanted->min_at);
  expect_whole(trial, "max_at", i, got->max_at, wanted->max_at);
}

static void check_results(Trial *trial, const CmObjectsJob *job, const Expected *expected) {
  double level = job->summary.level, wanted = expected->summary.level;
  expect(trial, level == wanted || (isnan(level) && isnan(wanted)), "the level is %.17g, not %.17g",
         level, wanted);
  expect_whole(trial, "foreground", 0, job->summary.foreground, expected->summary.foreground);
  expect_whole(trial, "objects", 0, job->summary.objects, expected->summary.objects);
  for (int64_t i = 0; job->lists && !trial->failed && i < job->summary.objects; i++)
    check_object(trial, job, i, &expected->objects[i]);
}

typedef enum { SPECKS, CHECKERBOARD, RINGS, COMB, STRIPES, WAVES, PATTERNS } Pattern;

static bool is_lit(Trial *trial, Pattern pattern, Size size, int64_t x, int64_t y, double share) {
  int64_t across = x < size.width - x ? x : size.width - 1 - x;
  int64_t down = y < size.height - y ? y : size.height - 1 - y;
  switch (pattern) {
  case CHECKERBOARD:
    return (x + y) % 2 == 0;
  case RINGS: /* which a few cells join */
    return (across < down ? across : down) % 2 == 0 || random_unit(trial) < share / 50;
  case COMB:
    return x % 2 == 0 || y == size.height - 1;
  case STRIPES:
    return (share < 0.3 ? x + y : x - y + size.height) % 3 == 0;
  case WAVES:
    return sin((double)x * share / 3) + sin((double)(x + 3 * y) / 17) > 0.1;
  default:
    return random_unit(trial) < share;
  }
}

/* Counts of a few photons, and from 40 up in a pattern. */
static void paint(Trial *trial, const CmView *view) {
  static const double shares[] = {0, 0.003, 0.02, 0.1, 0.4, 0.6, 0.97, 1};
  Pattern pattern = one_in(trial, 3) ? SPECKS : (Pattern)random_below(trial, PATTERNS);
  double share = RANDOM_OF(trial, shares);
  int64_t unit = cm_type_size(view->type) >= 4 && one_in(trial, 3) ? 150001 : 1;
  int64_t least = cm_type_is_signed(view->type) && one_in(trial, 3) ? -1 : 0;
  describe(trial, " pattern=%d share=%g unit=%" PRId64, pattern, share, unit);
  for (int64_t i = 0; i < view->width * view->height; i++) {
    int64_t x = i % view->width, y = i / view->width;
    bool lit = is_lit(trial, pattern, (Size){view->width, view->height}, x, y, share);
    CmValue value = {.i = unit * (lit ? 40 + random_below(trial, 80)
                                      : least + random_below(trial, 1 + random_below(trial, 6)))};
    if (cm_type_is_float(view->type))
      value.f = (double)value.i * 1.01;
    set_cell(view, x, y, value);
  }
}

static Frame random_mask(Trial *trial, Size size) {
  if (!one_in(trial, 3))
    return (Frame){0};
  Size bytes = {(size.width + 7) / 8, size.height};
  Frame mask = random_frame(trial, "mask", CM_UINT8, bytes, LAYOUT_PACKED);
  for (size_t i = 0; i < mask.size; i++)
    mask.bytes[i] = one_in(trial, 4) ? mask.bytes[i] : 0;
  return mask;
}

static void choose_settings(Trial *trial, CmObjectsJob *job, bool painted) {
  static const int windows[] = {7, 7, 7, 7, 3, 5, 11, 31};
  static const double sigmas[] = {0, 1, 3, 6}, gains[] = {1, 1, 0.3, 2.5};
  job->method = (CmObjectsMethod)random_below(trial, 3);
  job->threshold = painted && !one_in(trial, 4) ? 40 : random_level(trial, &job->view);
  if (job->method == CM_OBJECTS_DISPERSION && !one_in(trial, 4))
    job->threshold = -INFINITY;
  job->dispersion.window =
      trial->cells > 10000 && !one_in(trial, 4) ? 7 : RANDOM_OF(trial, windows);
  job->dispersion.sigma_background = RANDOM_OF(trial, sigmas);
  job->dispersion.sigma_strong = RANDOM_OF(trial, sigmas);
  job->dispersion.gain = RANDOM_OF(trial, gains);
  job->dark = job->method != CM_OBJECTS_DISPERSION && one_in(trial, 4);
  job->diagonal = one_in(trial, 2);
  job->min_count = one_in(trial, 3) ? 2 + random_below(trial, 4) : 1;
  job->max_count = one_in(trial, 5) ? 5 + random_below(trial, 200) : INT64_MAX;
  job->exclude_edges = one_in(trial, 5);
  job->lists = !one_in(trial, 6);
  job->weighs = job->lists && !one_in(trial, 6);
  random_bounds(trial, "valid", &job->view, &job->valid_min, &job->valid_max);
  describe(trial,
           " method=%d threshold=%.17g window=%d dark=%d diagonal=%d count=%" PRId64 "..%" PRId64
           " exclude_edges=%d lists=%d weighs=%d",
           job->method, job->threshold, job->dispersion.window, job->dark, job->diagonal,
           job->min_count, job->max_count, job->exclude_edges, job->lists, job->weighs);
}

void check_objects(Trial *trial) {
  Size size = random_size(trial);
  Frame frame = random_frame(trial, "frame", random_type(trial), size, LAYOUT_ANY);
  bool painted = !one_in(trial, 3);
  if (painted) {
    paint(trial, &frame.view);
    spoil_frame(trial, &frame);
  } else {
    fill_frame(trial, &frame, 1023);
  }
  Frame mask = random_mask(trial, size);
  CmObjectsJob job = {.view = frame.view, .mask = mask.view};
  choose_settings(trial, &job, painted);
  Expected expected = expected_of(&job);
  while (next_target(trial)) {
    job.view = upload(trial, &frame);
    job.mask = upload(trial, &mask);
    memset(&job.summary, 0x55, sizeof job.summary);
    if (launch(trial, &job))
      check_results(trial, &job, &expected);
  }
}

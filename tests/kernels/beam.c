/* The reference takes the search's decisions from the product, and each pass from a plain loop that
 * asks of every cell where it lies. tests/elements/test_beam.py holds the decisions to NumPy's. */
#include <math.h>
#include <string.h>

#include "tests/kernels/inputs.h"

static bool is_read(const CmBeamSearch *search, const CmRegion *box, CmCell at) {
  if (search->stage >= CM_BEAM_OUTSIDE) {
    const CmBeamWindow *window = &search->window;
    double x = at.x - window->x, y = at.y - window->y;
    bool inside = fabs(x * window->cosine + y * window->sine) <= window->along &&
                  fabs(y * window->cosine - x * window->sine) <= window->across;
    return inside != (search->stage == CM_BEAM_OUTSIDE);
  }
  int32_t x = at.x - box->x, y = at.y - box->y;
  bool side = x < cm_beam_corner(box->width) || x >= box->width - cm_beam_corner(box->width);
  bool end = y < cm_beam_corner(box->height) || y >= box->height - cm_beam_corner(box->height);
  return search->stage >= CM_BEAM_UNLIT || (search->whole_margin ? side || end : side && end);
}

static CmBeam expected_beam(const CmBeamJob *job, int32_t index) {
  const CmRegion *box = &job->regions->regions[index];
  int64_t count = 0;
  const Sample *samples =
      valid_samples(&job->view, job->regions, index, job->valid_min, job->valid_max, &count);
  double *rows = borrow(box->height, sizeof *rows), *columns = borrow(box->width, sizeof *columns);
  CmBeamSearch search = cm_beam_begin(box);
  while (search.stage < CM_BEAM_FOUND) {
    CmBeamSums sums = {0};
    memset(rows, 0, (size_t)box->height * sizeof *rows);
    memset(columns, 0, (size_t)box->width * sizeof *columns);
    for (const Sample *sample = samples; sample < samples + count; sample++) {
      double value = (double)sample->value, w = value - search.level;
      double x = sample->at.x - search.origin.x, y = sample->at.y - search.origin.y;
      if (value < search.low || value > search.high || !is_read(&search, box, sample->at))
        continue;
      sums = (CmBeamSums){sums.count + 1,       sums.ww + w * w,     sums.w + w,
                          sums.wx + w * x,      sums.wy + w * y,     sums.wxx + w * x * x,
                          sums.wyy + w * y * y, sums.wxy + w * x * y};
      rows[sample->at.y - box->y] += w;
      columns[sample->at.x - box->x] += w;
    }
    cm_beam_advance(&search, box, &sums);
  }
  return cm_beam_figures(&search, box, rows, columns);
}

/* A slanted spot in the first region, on a noisy pedestal, within what every type holds. */
static void draw_beam(Trial *trial, const CmView *view, const CmRegion *box) {
  double x0 = box->x + box->width * (0.3 + 0.4 * random_unit(trial));
  double y0 = box->y + box->height * (0.3 + 0.4 * random_unit(trial));
  double sigma = 0.7 + fmin(box->width, box->height) * 0.08 * random_unit(trial);
  double slant = 2 * random_unit(trial) - 1, peak = one_in(trial, 10) ? 0 : 110;
  for (int64_t y = 0; y < view->height; y++) {
    for (int64_t x = 0; x < view->width; x++) {
      double v = ((double)y - y0) / sigma, u = ((double)x - x0) / sigma + slant * v;
      double value = 8 + 2 * random_unit(trial) + peak * exp(-fmin(u * u + v * v, 80) / 2);
      set_cell(view, x, y,
               cm_type_is_float(view->type) ? (CmValue){.f = value} : (CmValue){.i = (int)value});
    }
  }
}

static void compare(Trial *trial, int32_t region, const CmBeam *beam, const CmBeam *expected) {
  static const char *const names[] = {"x",     "y",     "diameter_x", "diameter_y", "major",
                                      "minor", "angle", "background", "fwhm_x",     "fwhm_y"};
  double got[sizeof names / sizeof *names], wanted[sizeof names / sizeof *names];
  memcpy(got, beam, sizeof got);
  memcpy(wanted, expected, sizeof wanted);
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    if (isnan(wanted[i]))
      expect(trial, isnan(got[i]), "region %d has a %s", region, names[i]);
    else
      expect_near(trial, names[i], region, got[i], wanted[i], 1e-6 * (1 + fabs(wanted[i])));
  }
}

void check_beam(Trial *trial) {
  int64_t side = (int64_t)sqrt((double)trial->cells);
  Size size = {side / 2 + random_below(trial, side), side / 2 + random_below(trial, side)};
  if (one_in(trial, 6))
    size = random_size(trial);
  Frame frame = random_frame(trial, "frame", random_type(trial), size, LAYOUT_ANY);
  CmBeamJob job = {.view = frame.view,
                   .regions = random_regions(trial, size, 1, 20),
                   .valid_min = -INFINITY,
                   .valid_max = one_in(trial, 4) ? 110 : INFINITY};
  draw_beam(trial, &frame.view, job.regions->regions);
  spoil_frame(trial, &frame);
  int32_t count = job.regions->n_regions;
  CmBeam *expected = borrow(count, sizeof *expected);
  for (int32_t i = 0; i < count; i++)
    expected[i] = expected_beam(&job, i);
  describe(trial, " valid_max=%g major=%g", job.valid_max, expected->major);
  job.beams = borrow(count, sizeof *job.beams);
  while (next_target(trial)) {
    job.view = upload(trial, &frame);
    memset(job.beams, 0x55, (size_t)count * sizeof *job.beams);
    bool ran = launch(trial, &job);
    for (int32_t i = 0; ran && i < count; i++)
      compare(trial, i, &job.beams[i], &expected[i]);
  }
  cm_region_set_free(job.regions);
}

#include "caps/ops/minor_axis.h"

#include <math.h>

/* Coordinates are rounded as they are turned, so no spot is thinner than this share of its length.
 */
static const double THINNEST = 0x1p-45;

/* Sums are closed after this many cells, which keeps rounding from piling up. */
enum { RUN = 4096 };

/* Moments as in CmTotals, with x along the spot's major axis and y across it. */
typedef struct {
  const CmView *view;
  CmRange weighing;
  double scale;
  double x, y, cosine, sine;
  double run[CM_MOMENT_COUNT], sums[CM_MOMENT_COUNT];
  int run_length;
} Walk;

static void close_run(Walk *walk) {
  for (int i = 0; i < CM_MOMENT_COUNT; i++) {
    walk->sums[i] += walk->run[i];
    walk->run[i] = 0;
  }
  walk->run_length = 0;
}

static void add_cell(Walk *walk, int32_t x, int32_t y) {
  CmValue value = cm_view_get(walk->view, x, y);
  if (!cm_range_holds(walk->view->type, &walk->weighing, value))
    return;
  double weight = cm_value_to_double(walk->view->type, value) * walk->scale;
  double along = (x - walk->x) * walk->cosine + (y - walk->y) * walk->sine;
  double across = (y - walk->y) * walk->cosine - (x - walk->x) * walk->sine;
  walk->run[CM_W] += weight;
  walk->run[CM_WX] += weight * along;
  walk->run[CM_WY] += weight * across;
  walk->run[CM_WXX] += weight * along * along;
  walk->run[CM_WYY] += weight * across * across;
  walk->run[CM_WXY] += weight * along * across;
  if (++walk->run_length == RUN)
    close_run(walk);
}

static void add_region(Walk *walk, const CmRegion *region, const CmRegionStore *store) {
  if (region->form == CM_REGION_LIST) {
    for (int64_t i = region->first; i < region->first + region->n_cells; i++)
      add_cell(walk, store->cells[i].x, store->cells[i].y);
    return;
  }
  for (int32_t y = region->y; y < region->y + region->height; y++) {
    for (int32_t x = region->x; x < region->x + region->width; x++) {
      if (region->form == CM_REGION_RECTANGLE || cm_region_has(region, store->words, x, y))
        add_cell(walk, x, y);
    }
  }
}

void cm_minor_axis_measure(const CmReduceJob *job, const CmView *host, int32_t region,
                           CmShape *shape) {
  const CmRegion *cells = &job->regions->regions[region];
  double least = job->has_threshold ? fmax(job->valid_min, job->threshold) : job->valid_min;
  Walk walk = {.view = host,
               .weighing = cm_range_new(host->type, least, job->valid_max),
               .scale = cm_anchor_of(job->anchors, cells, region).scale,
               .x = shape->centroid_x,
               .y = shape->centroid_y,
               .cosine = cos(shape->angle / 180 * M_PI),
               .sine = sin(shape->angle / 180 * M_PI)};
  add_region(&walk, cells, job->regions->store);
  close_run(&walk);

  const double *sums = walk.sums;
  double along = sums[CM_WX] / sums[CM_W], across = sums[CM_WY] / sums[CM_W];
  double length = sums[CM_WXX] / sums[CM_W] - along * along;
  double slant = sums[CM_WXY] / sums[CM_W] - along * across;
  double width = sums[CM_WYY] / sums[CM_W] - across * across - slant * slant / length;
  if (fabs(width) <= THINNEST * THINNEST * length)
    width = 0;
  shape->sigma_minor = width >= 0 ? sqrt(width) : NAN;
}

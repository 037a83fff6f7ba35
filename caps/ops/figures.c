#include "caps/ops/figures.h"

#include <math.h>

#include "caps/ops/wide.h"

/* What rounding can leave in a sum in double, relative to its terms. */
static const double ROUNDING = 0x1p-47;
/* The most that a difference may be smaller than its terms, and still be within 1e-9. */
static const double CANCELLATION = 0x1p14;

/* The covariance matrix of the weighted cells, and two differences that are formed apart since
 * they cancel. */
typedef struct {
  double xx, yy, xy, xx_less_yy, determinant;
} Covariance;

static double root_of(double square) {
  return square >= 0 ? sqrt(square) : NAN;
}

static bool fits_63_bits(CmInt128 value) {
  return value >> 62 == 0 || value >> 62 == -1;
}

/* The same as a cast, which for 128 bits is a call. */
static double to_double(CmInt128 value) {
  return fits_63_bits(value) ? (double)(int64_t)value : (double)value;
}

static double cross_of(CmInt128 a, CmInt128 b, CmInt128 c, CmInt128 d) {
  return cm_wide_to_double(
      cm_wide_cross(cm_wide_new(a), cm_wide_new(b), cm_wide_new(c), cm_wide_new(d)));
}

/* About the whole number nearest to the mean, the correction is at most half of the squares. */
static double exact_variance(const CmTotals *totals) {
  CmInt128 sum = totals->exact_sum;
  int64_t centre = llrint(to_double(sum) / (double)totals->count);
  int64_t rest = (int64_t)(sum - (CmInt128)centre * totals->count);
  CmUint128 exact = totals->exact_squares - (CmUint128)centre * (CmUint128)(sum + rest);
  double squares = exact >> 63 ? (double)exact : (double)(int64_t)exact;
  return (squares - (double)rest * ((double)rest / (double)totals->count)) / (double)totals->count;
}

static void take_float_mean(const CmTotals *totals, double scale, CmFigures *figures) {
  const CmSpread *spread = &totals->spread;
  double count = (double)totals->count, mean = totals->sum / count;
  figures->sum = totals->sum;
  if (!isfinite(mean)) {
    mean = (spread->pivot.f * scale + spread->mean) / scale;
    figures->sum = mean * count;
  }
  figures->mean = fmin(fmax(mean, totals->min.f), totals->max.f);
  bool pivot_is_near = fabs(spread->mean / scale) < fabs(mean);
  figures->mean_head = pivot_is_near ? spread->pivot.f : figures->mean;
  figures->mean_tail = pivot_is_near ? spread->mean / scale : 0;
}

static void take_stats(CmType type, const CmTotals *totals, double scale, CmFigures *figures) {
  double count = (double)totals->count;
  if (cm_type_is_float(type)) {
    take_float_mean(totals, scale, figures);
  } else {
    figures->sum = to_double(totals->exact_sum);
    figures->mean = figures->sum / count;
  }
  figures->stddev = cm_type_is_exact(type) ? sqrt(exact_variance(totals))
                                           : sqrt(fmax(totals->spread.squares, 0) / count) / scale;
}

static void take_axes(Covariance c, CmShape *shape) {
  double middle = (c.xx + c.yy) / 2, radius = hypot(c.xx_less_yy / 2, c.xy);
  /* The eigenvalue further from 0 has no cancellation, and gives the other. */
  double outer = middle + copysign(radius, middle), inner = outer != 0 ? c.determinant / outer : 0;
  shape->sigma_x = root_of(c.xx + 0.0);
  shape->sigma_y = root_of(c.yy + 0.0);
  shape->cov_xy = c.xy + 0.0; /* adding 0 turns -0 into 0 */
  shape->sigma_major = root_of(fmax(outer, inner) + 0.0);
  shape->sigma_minor = root_of(fmin(outer, inner) + 0.0);
  if (radius > 0) {
    double angle = atan2(2 * shape->cov_xy, c.xx_less_yy) / M_PI * 90;
    shape->angle = angle > -90 ? angle : 90;
  }
}

/* The covariance matrix times the squared weight, where its terms fit 63 bits, as in most regions.
 */
static bool take_narrow_products(const CmInt128 sums[CM_MOMENT_COUNT], Covariance *c) {
  for (int i = 0; i < CM_MOMENT_COUNT; i++) {
    if (!fits_63_bits(sums[i]))
      return false;
  }
  CmInt128 w = sums[CM_W], x = sums[CM_WX], y = sums[CM_WY];
  CmInt128 xx = w * sums[CM_WXX] - x * x, yy = w * sums[CM_WYY] - y * y;
  CmInt128 xy = w * sums[CM_WXY] - x * y;
  if (!fits_63_bits(xx) || !fits_63_bits(yy) || !fits_63_bits(xy))
    return false;
  *c = (Covariance){to_double(xx), to_double(yy), to_double(xy), to_double(xx - yy),
                    cm_wide_round(xx * yy - xy * xy)};
  return true;
}

static Covariance wide_products(const CmInt128 sums[CM_MOMENT_COUNT]) {
  CmWide w = cm_wide_new(sums[CM_W]), x = cm_wide_new(sums[CM_WX]), y = cm_wide_new(sums[CM_WY]);
  CmWide xx = cm_wide_cross(w, cm_wide_new(sums[CM_WXX]), x, x);
  CmWide yy = cm_wide_cross(w, cm_wide_new(sums[CM_WYY]), y, y);
  CmWide xy = cm_wide_cross(w, cm_wide_new(sums[CM_WXY]), x, y);
  return (Covariance){cm_wide_to_double(xx), cm_wide_to_double(yy), cm_wide_to_double(xy),
                      cm_wide_to_double(cm_wide_subtract(xx, yy)),
                      cm_wide_to_double(cm_wide_cross(xx, yy, xy, xy))};
}

static void take_exact_shape(const CmInt128 sums[CM_MOMENT_COUNT], CmShape *shape) {
  if (sums[CM_W] == 0)
    return;
  Covariance c;
  if (!take_narrow_products(sums, &c))
    c = wide_products(sums);
  double weight = to_double(sums[CM_W]), unit = weight * weight;
  shape->centroid_x = to_double(sums[CM_WX]) / weight + 0.0;
  shape->centroid_y = to_double(sums[CM_WY]) / weight + 0.0;
  take_axes((Covariance){c.xx / unit, c.yy / unit, c.xy / unit, c.xx_less_yy / unit,
                         c.determinant / unit / unit},
            shape);
}

/* A difference that rounding alone could have left is 0, so that a line has no width and a round
 * spot no angle. */
static double above_rounding(double difference, double terms) {
  return fabs(difference) > ROUNDING * terms ? difference : 0;
}

/* Returns whether the anchor lay near enough to the centroid to keep the digits. */
static bool take_rounded_shape(const double sums[CM_MOMENT_COUNT], CmAnchor anchor,
                               CmFigures *figures) {
  CmShape *shape = &figures->shape;
  double w = sums[CM_W];
  if (w == 0)
    return true;
  double x = sums[CM_WX] / w, xx = sums[CM_WXX] / w, x_terms = fabs(xx);
  double y = sums[CM_WY] / w, yy = sums[CM_WYY] / w, y_terms = fabs(yy);
  Covariance c = {.xx = above_rounding(xx - x * x, x_terms),
                  .yy = above_rounding(yy - y * y, y_terms),
                  .xy = above_rounding(sums[CM_WXY] / w - x * y, sqrt(x_terms) * sqrt(y_terms))};
  double area_terms = x_terms * fabs(c.yy) + y_terms * fabs(c.xx);
  c.xx_less_yy = above_rounding(c.xx - c.yy, x_terms + y_terms);
  c.determinant = above_rounding(c.xx * c.yy - c.xy * c.xy, area_terms);
  shape->centroid_x = anchor.x + x;
  shape->centroid_y = anchor.y + y;
  take_axes(c, shape);
  bool area_is_kept = area_terms <= 2 * CANCELLATION * fabs(c.determinant);
  figures->minor_axis_is_inexact = !area_is_kept && c.xx > 0 && c.yy > 0 && c.xy != 0;
  return x_terms <= CANCELLATION * fabs(c.xx) && y_terms <= CANCELLATION * fabs(c.yy) &&
         area_is_kept;
}

/* The scale that keeps in range the squares of values from `least` to the region's greatest. */
static double scale_for(CmType type, const CmTotals *totals, double least) {
  double magnitude = type == CM_FLOAT64 ? fmax(fabs(least), fabs(totals->max.f)) : 0;
  if (magnitude == 0 || (magnitude > 0x1p-400 && magnitude < 0x1p400))
    return 1;
  return magnitude > 1 ? 0x1p-640 : 0x1p700;
}

/* Returns whether the anchor has that scale already. */
static bool ask_for_scale(CmAnchor *anchor, double scale) {
  bool had = anchor->scale == scale;
  anchor->scale = scale;
  return had;
}

static int32_t nearest_within(double position, int32_t first, int32_t count) {
  return (int32_t)rint(fmin(fmax(position, first), first + count - 1));
}

static const CmShape NO_SHAPE = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};

static bool settle_shape(const CmReduceJob *job, int32_t index, CmFigures *figures,
                         CmAnchor *anchor) {
  const CmTotals *totals = &job->totals[index];
  const CmRegion *region = &job->regions->regions[index];
  CmShape *shape = &figures->shape;
  *shape = NO_SHAPE;
  double least = job->has_threshold ? fmax(totals->min.f, job->threshold) : totals->min.f;
  if (!ask_for_scale(anchor, scale_for(job->view.type, totals, least)))
    return false;
  if (take_rounded_shape(totals->moments, *anchor, figures) || figures->centred)
    return true;
  CmAnchor before = *anchor;
  anchor->x = nearest_within(shape->centroid_x, region->x, region->width);
  anchor->y = nearest_within(shape->centroid_y, region->y, region->height);
  figures->centred = true;
  return anchor->x == before.x && anchor->y == before.y;
}

static bool settle_region(const CmReduceJob *job, int32_t index, CmFigures *figures,
                          CmAnchor *anchor) {
  const CmTotals *totals = &job->totals[index];
  CmType type = job->view.type;
  if (job->metrics & ~figures->settled & CM_METRIC_STATS) {
    if (!ask_for_scale(anchor, scale_for(type, totals, totals->min.f)))
      return false;
    take_stats(type, totals, anchor->scale, figures);
    figures->settled |= CM_METRIC_STATS;
  }
  if (job->metrics & ~figures->settled & CM_METRIC_MOMENTS) {
    if (!settle_shape(job, index, figures, anchor))
      return false;
    figures->settled |= CM_METRIC_MOMENTS;
  }
  return true;
}

bool cm_figures_settle(const CmReduceJob *job, int32_t region, CmFigures *figures,
                       CmAnchor *anchor) {
  if (!job->anchors) {
    *figures = (CmFigures){.mean = NAN, .stddev = NAN, .shape = NO_SHAPE};
    *anchor = cm_anchor_of(NULL, &job->regions->regions[region], region);
  }
  return job->totals[region].count == 0 || settle_region(job, region, figures, anchor);
}

void cm_figures_take_exact(const CmReduceJob *job, int32_t region, CmFigures *figures) {
  const CmTotals *totals = &job->totals[region];
  figures->mean = figures->stddev = NAN;
  figures->shape = NO_SHAPE;
  if (totals->count > 0 && (job->metrics & CM_METRIC_STATS))
    take_stats(job->view.type, totals, 1, figures);
  if (totals->count > 0 && (job->metrics & CM_METRIC_MOMENTS))
    take_exact_shape(totals->exact_moments, &figures->shape);
}

bool cm_figures_exact_sum(const CmTotals *totals, int64_t *sum) {
  *sum = (int64_t)totals->exact_sum;
  return *sum == totals->exact_sum;
}

double cm_figures_net(const CmReduceJob *job, const CmFigures *figures, int32_t region,
                      int32_t background) {
  const CmTotals *own = &job->totals[region], *other = &job->totals[background];
  if (other->count == 0 || own->count == 0)
    return other->count ? 0 : NAN;
  if (!cm_type_is_float(job->view.type))
    return cross_of(own->exact_sum, other->count, other->exact_sum, own->count) /
           (double)other->count;
  const CmFigures *a = &figures[region], *b = &figures[background];
  return ((a->mean_head - b->mean_head) + (a->mean_tail - b->mean_tail)) * (double)own->count;
}

void cm_figures_profile(CmType type, const CmValue *sums, const int64_t *counts, int64_t length,
                        double *profile) {
  for (int64_t i = 0; i < length; i++) {
    double sum = cm_type_is_exact(type) ? (double)sums[i].i : sums[i].f;
    double value = counts ? sum / (double)counts[i] : sum;
    profile[i] = isfinite(value) ? value : NAN;
  }
}

/* From the nearer end, as NumPy does, so that both ends are met exactly. */
static double interpolate(CmType type, CmValue below, CmValue above, double fraction) {
  double low = cm_value_to_double(type, below), high = cm_value_to_double(type, above);
  double apart = cm_value_difference(type, above, below);
  if (isinf(apart))
    return low * (1 - fraction) + high * fraction;
  return fraction < 0.5 ? low + apart * fraction : high - apart * (1 - fraction);
}

void cm_figures_percentiles(const CmReduceJob *job, int32_t region, double *values) {
  const CmValue *ranked = job->ranked + (int64_t)2 * region * job->n_percentiles;
  for (int64_t i = 0; i < job->n_percentiles; i++) {
    CmRank rank = cm_percentile_rank(job->percentiles[i], job->totals[region].count);
    values[i] = interpolate(job->view.type, ranked[2 * i], ranked[2 * i + 1], rank.fraction);
  }
}

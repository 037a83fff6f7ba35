#include "caps/ops/beam.h"

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmBeamJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
}

const CmOperationInfo cm_beam_operation = {
    .name = "beam",
    .job_size = sizeof(CmBeamJob),
    .device_spans = list_spans,
};

/* Between the outermost crossings of half the peak, each interpolated linearly. */
static double full_width_at_half_maximum(const double *profile, int64_t length) {
  double peak = 0;
  for (int64_t i = 0; i < length; i++)
    peak = profile[i] > peak ? profile[i] : peak;
  double half = peak / 2;
  if (!(half > 0) || profile[0] >= half || profile[length - 1] >= half)
    return NAN;
  const double *first = profile, *last = profile + length - 1;
  while (*first < half)
    first++;
  while (*last < half)
    last--;
  return (double)(last - first) + (*first - half) / (*first - first[-1]) +
         (*last - half) / (*last - last[1]);
}

static double angle_of(const CmBeamSpot *spot) {
  if (cm_beam_is_round(spot))
    return NAN;
  /* What rounding leaves of a covariance of 0 must not turn 90 degrees into -90. */
  double xy = fabs(spot->xy) > CM_BEAM_ROUNDING * spot->major ? spot->xy : 0;
  return atan2(2 * xy, spot->xx - spot->yy) / M_PI * 90;
}

CmBeam cm_beam_figures(const CmBeamSearch *search, const CmRegion *region, const double *row_sums,
                       const double *column_sums) {
  const CmBeamSpot *spot = &search->spot;
  if (search->stage != CM_BEAM_FOUND)
    return (CmBeam){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
  return (CmBeam){.x = spot->x,
                  .y = spot->y,
                  .diameter_x = cm_beam_diameter(spot->xx),
                  .diameter_y = cm_beam_diameter(spot->yy),
                  .major = cm_beam_diameter(spot->major),
                  .minor = cm_beam_diameter(spot->minor),
                  .angle = angle_of(spot),
                  .background = search->level,
                  .fwhm_x = full_width_at_half_maximum(column_sums, region->width),
                  .fwhm_y = full_width_at_half_maximum(row_sums, region->height)};
}

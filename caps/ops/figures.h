/* From a back end's totals to the figures that users read. One that does not exist is NaN. */
#pragma once

#include "caps/ops/reduce.h"

CM_BEGIN_DECLS

typedef struct {
  double centroid_x, centroid_y, sigma_x, sigma_y, cov_xy, sigma_major, sigma_minor, angle;
} CmShape;

/* Of one region. */
typedef struct {
  double sum, mean, stddev;   /* with CM_METRIC_STATS; exact types have their sum in the totals */
  CmShape shape;              /* with CM_METRIC_MOMENTS */
  bool minor_axis_is_inexact; /* `sigma_minor` has lost digits; minor_axis.h finds them */

  double mean_head, mean_tail; /* float types: the mean as a sum of two, for more digits */
  unsigned settled;            /* CmMetric flags */
  bool centred;                /* the anchor has been moved to the centroid */
} CmFigures;

/* These two are for a job with CM_METRIC_STATS or CM_METRIC_MOMENTS that has run. */

/* A region's figures, for an exact type. */
void cm_figures_take_exact(const CmReduceJob *job, int32_t region, CmFigures *figures);

/* For the other types, takes what figures it can: from scratch where the job has no anchors.
 * Returns false where sums in double lost digits or range. The job must then run again with the
 * anchors that this left, and each region come back here; four runs are the most. */
bool cm_figures_settle(const CmReduceJob *job, int32_t region, CmFigures *figures,
                       CmAnchor *anchor);

/* The sum of an exact type; false where it is past 64 bits. */
bool cm_figures_exact_sum(const CmTotals *totals, int64_t *sum);

/* A region's sum, less its count times the mean of the region `background`. `figures` has an item
 * for each region, and is read only for float types. */
double cm_figures_net(const CmReduceJob *job, const CmFigures *figures, int32_t region,
                      int32_t background);

/* Divides each of `length` sums by its count, or by 1 where `counts` is NULL. */
void cm_figures_profile(CmType type, const CmValue *sums, const int64_t *counts, int64_t length,
                        double *profile);

/* The job's percentiles of a region that has a valid cell. */
void cm_figures_percentiles(const CmReduceJob *job, int32_t region, double *values);

CM_END_DECLS

/* The descriptor and the fields of a reduction, and its rows: one for each region. */
#pragma once

#include "caps/ops/beam.h"
#include "caps/ops/figures.h"

CM_BEGIN_DECLS

/* Beside the CmMetric flags, what a field may need. */
enum {
  CM_REDUCE_HAS_THRESHOLD = 1 << 16,
  CM_REDUCE_HAS_BACKGROUNDS = 1 << 17,
  CM_REDUCE_HAS_WEIGHTS = 1 << 18,
};

extern const CmOperationInfo cm_reduce_operation;

typedef struct {
  const CmReduceJob *job;
  CmTexts names;
  const int32_t *backgrounds; /* of the first `n_backgrounds` regions: a region's index, or -1 */
  int32_t n_backgrounds;
  const CmFigures *figures;     /* for a type that is not exact: each region's, settled */
  const int32_t *weight_images; /* of the first `n_weighted` regions: an image's index, or -1 */
  int32_t n_weighted;
  const double *weighted_sums; /* of each image */
  const CmBeam *beams;         /* each region's, or NULL */

  /* Set while filling: the first region whose exact sum is past 64 bits; else the regions' count.
   */
  int32_t first_overflow;
} CmReduceResults;

void cm_reduce_rows(CmReduceResults *results, CmRows *rows);

CM_END_DECLS

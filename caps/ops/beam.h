/* The widths of a laser beam by ISO 11146, in each region. */
#pragma once

#include "caps/operation.h"
#include "caps/ops/beam_search.h"

CM_BEGIN_DECLS

/* What does not exist is NaN. Without a beam, that is all of it. */
typedef struct {
  double x, y, diameter_x, diameter_y, major, minor, angle, background, fwhm_x, fwhm_y;
} CmBeam;

typedef struct {
  CmView view;
  const CmRegionSet *regions;
  double valid_min, valid_max;

  CmBeam *beams; /* the caller's, in host memory: one for each region */
} CmBeamJob;

extern const CmOperationInfo cm_beam_operation;

/* The figures of a search that has ended. The profiles are read only where it found a beam: for
 * each row and column of the box, the sum within the window of the values less the background. */
CmBeam cm_beam_figures(const CmBeamSearch *search, const CmRegion *region, const double *row_sums,
                       const double *column_sums);

CM_END_DECLS

#include "caps/ops/objects.h"

#include <float.h>
#include <math.h>

CmRange cm_objects_candidates(const CmObjectsJob *job) {
  double low = job->valid_min, high = job->valid_max;
  if (job->method == CM_OBJECTS_DISPERSION)
    low = fmax(fmax(low, job->threshold), DBL_TRUE_MIN);
  else if (job->method == CM_OBJECTS_THRESHOLD && job->dark)
    high = fmin(high, job->threshold);
  else if (job->method == CM_OBJECTS_THRESHOLD)
    low = fmax(low, job->threshold);
  return cm_range_new(job->view.type, low, high);
}

CmRange cm_objects_neighbours(const CmObjectsJob *job) {
  double most = nextafter(CM_DISPERSION_OVERLOAD, 0);
  return cm_range_new(job->view.type, fmax(job->valid_min, -most), fmin(job->valid_max, most));
}

double cm_objects_given_level(const CmObjectsJob *job) {
  return isfinite(job->threshold) ? job->threshold : NAN;
}

/* Plans of azimuthal integration for the benchmark's Python. */
#include "cpu/radial_plan.h"

#pragma GCC visibility push(default)
bool bench_radial_plan(const CmPoni *poni, const CmRadialBins *bins, const CmView *frame,
                       int threads, CmRadialPlan *plan, CmStatus *status);
void bench_radial_clear(CmRadialPlan *plan);
#pragma GCC visibility pop

/* With the solid angle. Only the frame's size is read. */
bool bench_radial_plan(const CmPoni *poni, const CmRadialBins *bins, const CmView *frame,
                       int threads, CmRadialPlan *plan, CmStatus *status) {
  CmRadialRequest request = {cm_geometry_of_poni(poni, frame->width, frame->height), *bins,
                             frame->width, frame->height};
  request.geometry.corrects_solid_angle = true;
  CmWorkers *workers = cm_workers_new(threads);
  bool made = cm_radial_plan_make(&request, workers, plan, status);
  cm_workers_free(workers);
  return made;
}

void bench_radial_clear(CmRadialPlan *plan) {
  cm_radial_plan_clear(plan);
}

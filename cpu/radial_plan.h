/* Makes the plan of an azimuthal integration, which both back ends follow. */
#pragma once

#include "caps/ops/radial_shares.h"
#include "cpu/workers.h"

CM_BEGIN_DECLS

/* The data of its arrays is in host memory, and for free(). After a failure there is none. */
bool cm_radial_plan_make(const CmRadialRequest *request, CmWorkers *workers, CmRadialPlan *plan,
                         CmStatus *status);

void cm_radial_plan_clear(CmRadialPlan *plan);

CM_END_DECLS

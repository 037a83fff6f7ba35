// Long Gaussians and boxes take two passes in double. Each goes down columns and writes them as
// rows.
#pragma once

#include "gpu/lane.cuh"

namespace cm::filter {

void smooth_twice(Lane &lane, const CmFilterJob &job, const CmTaps &taps);

} // namespace cm::filter

// The Gaussian and the box.
#pragma once

#include "caps/ops/filter.h"
#include "gpu/lane.cuh"

namespace cm::filter {

void smooth(Lane &lane, const CmFilterJob &job);

} // namespace cm::filter

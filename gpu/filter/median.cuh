// The median, and repair.
#pragma once

#include "caps/ops/filter.h"
#include "gpu/lane.cuh"

namespace cm::filter {

void take_medians(Lane &lane, const CmFilterJob &job);

} // namespace cm::filter

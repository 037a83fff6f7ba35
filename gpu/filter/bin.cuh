// Sums of square blocks.
#pragma once

#include "caps/ops/filter.h"
#include "gpu/lane.cuh"

namespace cm::filter {

void bin(Lane &lane, const CmFilterJob &job);

} // namespace cm::filter

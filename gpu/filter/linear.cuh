// The filters that pass invalid cells on: the Laplacian, Sobel's and a kernel.
#pragma once

#include "caps/ops/filter.h"
#include "gpu/lane.cuh"

namespace cm::filter {

void differentiate(Lane &lane, const CmFilterJob &job);
void correlate(Lane &lane, const CmFilterJob &job);

} // namespace cm::filter

// Pairs of sorted samples, integrated along their merge.
#pragma once

#include "gpu/blockdist/pairs.cuh"
#include "gpu/distribution/sorted.cuh"

namespace cm {

// How many shares each pair should be cut into, where it has about so many `cells`.
int count_merged_shares(const Device &gpu, const Pairs &pairs, int64_t cells);

void integrate_merged(Lane &lane, const Sorted &sorted, const Pairs &pairs);

} // namespace cm

// All pairs of many counted samples, in tiles as in a product of matrices.
#pragma once

#include "gpu/blockdist/pairs.cuh"
#include "gpu/distribution/counted.cuh"

namespace cm {

// Whether tiles are faster than single pairs, and exact for regions of up to `most_cells`.
bool suits_tiles(const Pairs &pairs, int64_t most_cells);

// How many shares each pair should be cut into.
int count_tile_shares(const Device &gpu, const Counted &counted, const Pairs &pairs);

void integrate_in_tiles(Lane &lane, const Counted &counted, const Pairs &pairs);

} // namespace cm

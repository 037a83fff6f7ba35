// Sums over the cells of each chosen object.
#pragma once

#include "gpu/objects/ledger.cuh"

namespace cm::objects {

void take_tallies(Lane &lane, const Ledger &ledger);

} // namespace cm::objects

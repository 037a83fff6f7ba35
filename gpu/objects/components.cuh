// Connected components. Each tile is labelled by itself, and its parts are then joined at its
// seams.
#pragma once

#include "gpu/objects/forest.cuh"

namespace cm::objects {

// Queues the work, after which each root has its object's extent.
void find_components(Lane &lane, const CmObjectsJob &job, const Forest &forest);

} // namespace cm::objects

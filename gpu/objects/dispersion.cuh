// The foreground by the dispersion test.
#pragma once

#include "gpu/objects/tiles.cuh"

namespace cm::objects {

void mark_strong(Lane &lane, const CmObjectsJob &job, const Tiles &tiles);

} // namespace cm::objects

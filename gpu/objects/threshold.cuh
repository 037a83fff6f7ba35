// The foreground, where it is a range of values.
#pragma once

#include "gpu/objects/tiles.cuh"

namespace cm::objects {

// `found`, in device memory, replaces the job's own range where it is given.
void mark_range(Lane &lane, const CmObjectsJob &job, const CmRange *found, const Tiles &tiles);

} // namespace cm::objects

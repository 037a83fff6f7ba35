// Otsu's level of a frame.
#pragma once

#include "gpu/objects/tiles.cuh"

namespace cm::objects {

class Otsu {
public:
  // Queues the work. The level goes to `level`, and the foreground's values to the device memory
  // that is returned.
  const CmRange *launch(Lane &lane, const CmObjectsJob &job, double *level);

private:
  Scratch counts_, range_;
};

} // namespace cm::objects

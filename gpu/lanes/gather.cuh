// Many small copies as one launch. Kernels read and write pinned memory across the link.
#pragma once

#include <vector>

#include "gpu/lanes/stream.cuh"

namespace cm {

// Queues the copies, in any order. One whose source is null writes zeros. Returns whether a kernel
// comes last, which the next may follow early.
bool gather(const CmDevice *device, const Stream &stream, const std::vector<CmCopy> &copies);

} // namespace cm

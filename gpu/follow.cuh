// For kernels that start early and have nothing to prepare.
#pragma once

#include "gpu/launch.cuh"

namespace cm {

// Lets the next kernel be set up, and waits for the results of the last.
__device__ inline void follow_predecessor() {
  admit_successor();
  await_predecessor();
}

} // namespace cm

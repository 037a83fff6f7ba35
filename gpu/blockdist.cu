#include "gpu/lane.cuh"

// PLACEHOLDER
const CmKernel cm::blockdist_kernel = {};

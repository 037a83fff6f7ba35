#include "gpu/lane.cuh"

// PLACEHOLDER
const CmKernel cm::map_kernel = {};

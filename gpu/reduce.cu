#include "gpu/lane.cuh"

// PLACEHOLDER
const CmKernel cm::reduce_kernel = {};

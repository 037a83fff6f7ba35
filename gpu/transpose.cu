#include "gpu/lane.cuh"

// PLACEHOLDER
const CmKernel cm::transpose_kernel = {};

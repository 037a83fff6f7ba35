#include "gpu/lane.cuh"

// PLACEHOLDER
const CmKernel cm::pairdist_kernel = {};

/* The CUDA back end. In a build without nvcc, its `open` fails and says so. */
#pragma once

#include "caps/backend.h"

CM_BEGIN_DECLS

extern const CmBackend cm_gpu_backend;

CM_END_DECLS

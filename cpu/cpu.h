/* The CPU back end. */
#pragma once

#include "caps/backend.h"

CM_BEGIN_DECLS

extern const CmBackend cm_cpu_backend;

/* Read when a device is opened: the name of the highest level of vector instructions to use. */
#define CM_CPU_LEVEL_VARIABLE "CUDAMATRIX_CPU_LEVEL"

/* The names of this build's levels, from "plain" at 0 upwards; NULL past the last. */
const char *cm_cpu_level_name(int index);

/* The name of the level that a device of this back end runs. */
const char *cm_cpu_device_level(const CmDevice *device);

CM_END_DECLS

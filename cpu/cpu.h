/* The CPU back end. */
#pragma once

#include "caps/backend.h"

CM_BEGIN_DECLS

extern const CmBackend cm_cpu_backend;

CM_END_DECLS

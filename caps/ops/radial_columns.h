/* The descriptor and the fields of azimuthal integration, and its row for each sector. */
#pragma once

#include "caps/operation.h"
#include "caps/ops/radial.h"

CM_BEGIN_DECLS

/* The flags that choose among the fields. */
enum { CM_RADIAL_WHOLE_CELLS = 1 << 0, CM_RADIAL_SPLIT_CELLS = 1 << 1 };

extern const CmOperationInfo cm_radial_operation;

void cm_radial_rows(const CmRadialJob *job, CmRows *rows);

CM_END_DECLS

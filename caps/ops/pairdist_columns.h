/* The descriptor and the fields of a comparison of pair distances, and its one row. */
#pragma once

#include "caps/operation.h"
#include "caps/ops/pairdist.h"

CM_BEGIN_DECLS

extern const CmOperationInfo cm_pairdist_operation;

void cm_pairdist_rows(const CmPairdistJob *job, CmRows *rows);

CM_END_DECLS

/* The descriptor and the fields of a block distance, and its rows: one for each pair. */
#pragma once

#include "caps/operation.h"
#include "caps/ops/blockdist.h"

CM_BEGIN_DECLS

extern const CmOperationInfo cm_blockdist_operation;

void cm_blockdist_rows(const CmBlockdistJob *job, CmTexts names, CmRows *rows);

CM_END_DECLS

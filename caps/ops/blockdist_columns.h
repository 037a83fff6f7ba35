/* The fields of a block distance, and its rows: one for each pair. */
#pragma once

#include "caps/ops/blockdist.h"
#include "caps/table.h"

CM_BEGIN_DECLS

extern const CmFields cm_blockdist_fields;

void cm_blockdist_rows(const CmBlockdistJob *job, CmTexts names, CmRows *rows);

CM_END_DECLS

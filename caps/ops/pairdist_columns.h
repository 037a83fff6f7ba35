/* The fields of a comparison of pair distances, and its one row. */
#pragma once

#include "caps/ops/pairdist.h"
#include "caps/table.h"

CM_BEGIN_DECLS

extern const CmFields cm_pairdist_fields;

void cm_pairdist_rows(const CmPairdistJob *job, CmRows *rows);

CM_END_DECLS

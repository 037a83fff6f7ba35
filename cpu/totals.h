/* One region's totals and profiles, from one read of its cells. */
#pragma once

#include "caps/ops/reduce.h"
#include "cpu/executor.h"
#include "cpu/walk.h"

/* Each array is NULL where it is not wanted, and else starts as zeros. */
typedef struct {
  CmValue *row_sums, *column_sums;
  int64_t *row_counts, *column_counts;
} CmProfiles;

bool cm_region_totals(const CmExecutor *executor, const CmReduceJob *job, const CmSource *source,
                      CmAnchor anchor, CmTotals *totals, const CmProfiles *profiles);

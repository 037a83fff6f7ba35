/* A region's empirical cumulative distribution function (ECDF), as its steps. */
#pragma once

#include "cpu/executor.h"
#include "cpu/walk.h"

/* `seen[i]` values lie below `places[i]`; at `steps` they are the count and the greatest key. */
typedef struct {
  uint64_t *places;
  uint32_t *seen;
  int64_t steps;
} CmEcdf;

/* Takes room for the most steps that a region of this type can have. */
CmEcdf cm_ecdf_take(CmArena *arena, const CmRegion *region, CmType type);

/* Places are keys of the source's own integer type if `whole`, and else of float64. Returns false
 * when memory has run out. */
bool cm_ecdf_build(const CmExecutor *executor, const CmSource *source, bool whole, CmEcdf *ecdf);

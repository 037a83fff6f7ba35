/* A region's cumulative distribution, as its steps. */
#pragma once

#include "cpu/crew.h"
#include "cpu/walk.h"

/* `seen[i]` values lie below `places[i]`; at `steps` they are the count and the greatest key. */
typedef struct {
  uint64_t *places;
  uint32_t *seen;
  int64_t steps;
} CmStaircase;

/* Takes room for the most steps that a region of this type can have. */
CmStaircase cm_staircase_take(CmLayout *layout, const CmRegion *region, CmType type);

/* Places are keys of the source's own integer type if `whole`, and else of float64. Returns false
 * when memory has run out. */
bool cm_staircase_build(const CmCrew *crew, const CmSource *source, bool whole,
                        CmStaircase *stairs);

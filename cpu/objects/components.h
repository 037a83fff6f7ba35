/* Connected components, by union-find over the foreground's stretches. Each band is labelled by
 * itself, into parts; those that touch across a seam are then joined. A stretch's index follows the
 * row order, and the least of a set stands for it. */
#pragma once

#include "cpu/executor.h"
#include "cpu/objects/cells.h"

#define CM_NO_SLOT UINT32_MAX

/* Foreground cells side by side. */
typedef struct {
  int32_t first, end;
  uint32_t part; /* the first stretch of its part, for which alone the rest is set */
  uint32_t head; /* the first stretch of its object */
  uint32_t cells;
  union {
    uint32_t on_edge; /* until the objects are chosen */
    uint32_t slot;    /* a head's number among the objects, another part's among the tails */
  };
} CmStretch;

typedef struct {
  CmBands bands;
  uint32_t *row_starts; /* each row's first stretch, and the count of all */
  CmStretch *stretches;
  int64_t tails; /* the parts of kept objects, but for each object's first */
} CmComponents;

/* Fills what follows `row_starts`, and the summary's counts. Returns false when memory has run out.
 */
bool cm_components_find(const CmExecutor *executor, CmObjectsJob *job, CmBitmap bitmap,
                        CmComponents *components);

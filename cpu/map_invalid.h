/* The invalid cells of a map: finding them in a run, overwriting them and reporting them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "caps/ops/map.h"
#include "cpu/executor.h"

enum { CM_MAP_RUN = 256 };

/* Which cells of a run are valid: those that are 1 in `keep`. */
typedef struct {
  int length;
  uint8_t keep[CM_MAP_RUN];
} CmValidity;

/* Whether any cell is outside a range of its type, which is not float16. Fills `validity` if so. */
bool cm_validity_find(CmValidity *validity, const CmRoutines *routines, CmType type,
                      const void *cells, int length, const CmRange *range);

/* Writes NaN, or 0 in an integer type, over the others. */
void cm_validity_erase(const CmValidity *validity, const CmRoutines *routines, CmType type,
                       void *cells);

/* The bitmap that a job reports. It is cleared when the first cell is, which most frames spare. */
typedef struct {
  uint8_t *bits;
  int64_t width, stride, height;
  atomic_bool begun;
  pthread_mutex_t lock;
} CmInvalidReport;

/* From any thread. `first` counts the frame's cells in row order. */
void cm_invalid_report_add(CmInvalidReport *report, const CmValidity *validity, int64_t first);

/* Writes NaN over the cells of the job's mask. */
void cm_map_apply_mask(const CmExecutor *executor, const CmMapJob *job);

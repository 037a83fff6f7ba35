/* Some cells of a temporal job, as its inner loops take them. */
#pragma once

#include "caps/ops/temporal.h"

/* The flags of a run are 1 for a valid cell and 0 for another, or NULL where all are valid. */
typedef struct {
  int64_t first; /* a multiple of CM_TEMPORAL_TILE */
  int length;    /* at most that, but where integers or keys are only gathered, unchecked */
  /* Arrays of the input's type, in which an invalid integer is 0. NULL where there are none. */
  const void *entering, *leaving;
  const uint8_t *entering_flags, *leaving_flags;
  const uint32_t *missing; /* with this frame; NULL where none is */

  /* Where the job makes a frame: room for an array of its type, and for the flags of that. */
  void *results;
  uint8_t *result_flags;
  bool has_result_flags; /* they were written, which only an integer type needs */
} CmTemporalRun;

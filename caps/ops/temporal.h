/* Combines frames cell by cell. Each job adds one frame to a state in the back end's memory, or
 * makes a frame of that state, or both. */
#pragma once

#include "caps/operation.h"
#include "caps/view.h"

CM_BEGIN_DECLS

typedef enum {
  CM_TEMPORAL_SUM,
  CM_TEMPORAL_MEAN,
  CM_TEMPORAL_MIN,
  CM_TEMPORAL_MAX,
  CM_TEMPORAL_VARIANCE,
  CM_TEMPORAL_STDDEV,
  CM_TEMPORAL_DIFFERENCE, /* the frame less the one before */
  CM_TEMPORAL_BACKGROUND, /* the frame less b; then b += alpha * (frame - b) */
} CmTemporalOperation;

/* In one result. So many 32-bit cells, or squares of 16-bit ones, fit in an int64. */
#define CM_TEMPORAL_MAX_FRAMES INT32_MAX

/* What a state has taken in. Zeroed, it starts afresh, whatever the state's memory holds. */
typedef struct {
  int64_t frames;
  int64_t unchecked; /* so many of the first could have no invalid cell, and were not searched */
} CmTemporalHistory;

/* A value outside `valid` or under `mask` is left out. A result is invalid where too few values are
 * left, or where float64 overflows: NaN in a float type, and reported in an integer one. It is
 * converted as by a map, but that a sum which an integer type cannot hold is invalid too. */
typedef struct {
  CmView from; /* without data, the job only makes a frame; not so with a `window` */
  CmView
      to; /* without data, it makes none; else of the same size, and plain but perhaps `swapped` */
  CmRange valid;
  CmView mask; /* without data, or a packed bitmap as in a map */
  int ddof;
  double alpha;

  /* These, and the size and type of `from`, stay the same for a state. */
  CmTemporalOperation operation;
  int64_t window; /* the last so many frames count; 0 for all */
  void *state;    /* cm_temporal_state_size() bytes, in an order that is the back end's own */

  CmTemporalHistory history;

  /* The result: the bitmap of an integer `to`, in host memory; NULL where no cell is invalid. */
  const uint8_t *invalid;
} CmTemporalJob;

/* Whether each result is of one frame and its past, so that the first frame has none. */
CM_SHARED bool cm_temporal_compares(CmTemporalOperation operation) {
  return operation >= CM_TEMPORAL_DIFFERENCE;
}

/* The type that holds the results for cells of `input`. */
CmType cm_temporal_result_type(CmTemporalOperation operation, CmType input);

/* A double, since a window can be asked for that no size_t holds. */
double cm_temporal_state_size(const CmTemporalJob *job);

/* The state's history once the job has run. */
CmTemporalHistory cm_temporal_history_after(const CmTemporalJob *job);

/* The rest is for the back ends. */

CM_SHARED bool cm_temporal_may_report(const CmTemporalJob *job) {
  return job->to.data && !cm_type_is_float(job->to.type);
}

typedef enum {
  CM_BY_INTEGERS, /* exact sums, and sums of squares */
  CM_BY_MOMENTS,  /* the same in pairs of doubles: temporal_cell.h */
  CM_BY_KEYS,     /* the greatest of unsigned keys, of which 0 stands for no value too */
  CM_BY_DIFFERENCE,
  CM_BY_BACKGROUND,
} CmTemporalMethod;

/* Every array of a state has a multiple of so many cells. */
enum { CM_TEMPORAL_TILE = 256 };

/* The doubles of a cell that CM_BY_MOMENTS keeps. A long sum is `high + low`, to within `lost`. */
enum { CM_HIGH, CM_LOW, CM_LOST };
enum { CM_MOMENT_SUM = 0, CM_MOMENT_PIVOT = 3, CM_MOMENT_SQUARES = 4, CM_MOMENT_PARTS = 7 };

/* The key of a cell is its bits ^ sign, ^ negative where the highest is set, and ^ reversal. */
typedef struct {
  uint64_t sign, negative, reversal;
} CmKeyOrder;

/* The greatest key of a sliding window, by the method of van Herk, Gil and Werman. Frames form
 * blocks of half a window. A window is then the end of one block, all of the next, and the start of
 * the latest. While a block arrives, each key of the one before becomes the greatest from there to
 * that block's end, a frame at a time, so every frame costs the same. Each array may be NULL but
 * `latest`, which without a window is all there is. */
typedef struct {
  void *latest; /* of the latest block */
  bool extends; /* that has frames already */
  const void *middle, *oldest;
  void *raised; /* to `raised_to` */
  const void *raised_to;
} CmKeyBlocks;

/* The rounded results that are valid in an integer output. */
typedef struct {
  double from, below;
} CmFit;

/* A job, with what follows from it. Its arrays have the frame's cells in row order. */
typedef struct {
  CmTemporalJob job; /* in which a frame without gaps is one long row */
  int64_t width;     /* of the frame */
  CmTemporalMethod method;
  bool squares;         /* the operation needs them */
  bool whole;           /* the results, which stay integers on their way to a 64-bit one */
  int64_t cells, pitch; /* of the frame, and of each array */
  int64_t frames;       /* in the result */
  int64_t least;        /* of an integer `to` */
  uint64_t greatest;
  CmFit fit;
  CmKeyOrder order;

  /* Whether cells are searched for invalid ones. Only then are `missing` and `marks` kept. */
  bool checks;
  uint32_t *missing; /* how many of the frames were invalid; NULL where the method does not ask */
  bool has_missing;  /* it has been written */
  bool needs_counts;

  /* The window's frames, or NULL. The new one takes the `slot` of the one that leaves. */
  char *ring;
  uint8_t *marks; /* a bit for each of their cells, set where it is invalid */
  int64_t slot;
  bool leaves, leaves_marked;

  /* Sums are narrow for as long as they cannot overflow, which spares half of their traffic. */
  int32_t *narrow_sums;
  int64_t *wide_sums;
  bool was_wide, is_wide;
  uint64_t *square_sums;

  double *reals; /* the parts of the moments, or the background */
  CmKeyBlocks blocks;
} CmTemporalPlan;

CmTemporalPlan cm_temporal_plan(const CmTemporalJob *job);

extern const CmOperationInfo cm_temporal_operation;

CM_END_DECLS

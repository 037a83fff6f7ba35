/* Finds the connected groups of foreground cells, and sums over each. Every sum is a whole number
 * (see weights.h), so it does not depend on the order in which a back end meets the cells. */
#pragma once

#include "caps/ops/dispersion.h"
#include "caps/ops/reduce.h"

CM_BEGIN_DECLS

/* So that 32 bits hold a cell's index, y × width + x. */
#define CM_OBJECTS_MAX_CELLS INT64_C(0xffffffff)

typedef enum { CM_OBJECTS_THRESHOLD, CM_OBJECTS_OTSU, CM_OBJECTS_DISPERSION } CmObjectsMethod;

/* An object's sums begin with the weighted moments, CM_W to CM_WXY. The rest are of x, y, x², y²
 * and xy, and of the deviations and their squares. An exact type's deviations are its values, and
 * are not summed a second time. */
enum {
  CM_SUM_X = CM_MOMENT_COUNT,
  CM_SUM_Y,
  CM_SUM_XX,
  CM_SUM_YY,
  CM_SUM_XY,
  CM_SUM_DEVIATIONS,
  CM_SUM_SQUARES,
  CM_SUM_COUNT
};

/* What depends on the values means nothing unless the job `weighs`. */
typedef struct {
  CmInt128 sums[CM_SUM_COUNT]; /* about the frame's origin */
  CmValue min, max;
  uint32_t min_at, max_at; /* the index of the first such cell */
  int64_t count;
  int32_t left, top, right, bottom; /* inclusive */
} CmObject;

typedef struct {
  int64_t objects, foreground; /* those that are kept, and their cells */
  double level;                /* NaN where there is none */
} CmObjectsSummary;

typedef struct {
  CmView view;
  CmView mask; /* without data, or a packed bitmap of invalid cells, as in CmMapJob */
  double valid_min, valid_max;
  CmObjectsMethod method;
  double threshold; /* for dispersion a least value, or -inf */
  CmDispersion dispersion;
  int64_t min_count, max_count;
  bool dark;     /* not with dispersion */
  bool diagonal; /* cells that share only a corner are connected too */
  bool exclude_edges;
  bool lists;  /* `objects` is wanted */
  bool weighs; /* and in them, what depends on the values */

  /* Results. The objects are in the row order of their first cells, in the lane's host memory. */
  CmObjectsSummary summary;
  const CmObject *objects;
} CmObjectsJob;

/* The values that can be foreground, before Otsu's level or the dispersion test narrows them. */
CmRange cm_objects_candidates(const CmObjectsJob *job);

/* The values that count in a window of the dispersion test. */
CmRange cm_objects_neighbours(const CmObjectsJob *job);

/* The summary's level, unless that is Otsu's. */
double cm_objects_given_level(const CmObjectsJob *job);

CM_SHARED bool cm_objects_keeps(const CmObjectsJob *job, int64_t count, bool on_edge) {
  return count >= job->min_count && count <= job->max_count && !(on_edge && job->exclude_edges);
}

CM_END_DECLS

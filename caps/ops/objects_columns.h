/* The fields of a search for objects, and its rows: the summary, and then one for each object. */
#pragma once

#include "caps/operation.h"
#include "caps/ops/objects.h"

CM_BEGIN_DECLS

/* Beside CM_METRIC_STATS and CM_METRIC_MOMENTS, what a field may need. */
enum { CM_METRIC_SHAPE = 1 << 6, CM_RECORDS_SUMMARY = 1 << 16, CM_RECORDS_OBJECTS = 1 << 17 };

extern const CmOperationInfo cm_objects_operation;

/* The first object whose exact sum is past 64 bits, or -1. */
int64_t cm_objects_find_overflow(const CmObjectsJob *job);

typedef struct {
  const CmObjectsJob *job;
  unsigned flags; /* those that chose the fields */
} CmObjectsResults;

void cm_objects_rows(CmObjectsResults *results, CmRows *rows);

CM_END_DECLS

/* The two ways to put a region's valid values in order: counting their keys, and sorting them.
 * What they return is the executor's scratch, or NULL when memory has run out. */
#pragma once

#include "cpu/executor.h"
#include "cpu/keys.h"
#include "cpu/walk.h"

enum { CM_BUCKET_BITS = 16 };

/* A key's bucket is (key - base) >> shift. */
typedef struct {
  uint64_t base;
  int shift;
  int64_t count;
} CmBuckets;

/* The finest that hold all values from `min` to `max`. */
CmBuckets cm_buckets_new(CmType type, CmValue min, CmValue max);
/* The same for the values that a source's range lets through. */
CmBuckets cm_buckets_of_range(const CmSource *source);

/* Whether a region has enough cells to pay for a pass over the buckets. */
static inline bool cm_buckets_pay(const CmBuckets *buckets, const CmSource *source) {
  return source->region->n_cells >= buckets->count / 4;
}

/* Adds a batch to counters of which no other thread has the use. */
typedef void (*CmCountFunction)(const void *data, const CmRun *run, const CmCounters *counters);

/* Runs the function on every batch, and returns the sums of `length` counters. */
int64_t *cm_count_batches(const CmExecutor *executor, const CmSource *source, int64_t length,
                          CmCountFunction function, const void *data);
int64_t *cm_count_buckets(const CmExecutor *executor, const CmSource *source,
                          const CmBuckets *buckets);

/* Keys in the buckets whose flag is set, of which there are `count`. */
typedef struct {
  CmBuckets buckets;
  const uint8_t *flags;
  int64_t count;
} CmChoice;

/* The ascending keys of the chosen values, or of all with no choice. */
const uint64_t *cm_sorted_keys(const CmExecutor *executor, const CmSource *source,
                               const CmChoice *choice, int64_t *count);

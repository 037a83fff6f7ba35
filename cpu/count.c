#include "cpu/order.h"

enum { MERGED_RUN = 4096 };

CmBuckets cm_buckets_new(CmType type, CmValue min, CmValue max) {
  uint64_t base = cm_key_of(type, min);
  uint64_t span = cm_value_less(type, min, max) ? cm_key_of(type, max) - base : 0;
  int shift = (int)cm_max(cm_bit_length(span) - CM_BUCKET_BITS, 0);
  return (CmBuckets){base, shift, (int64_t)(span >> shift) + 1};
}

CmBuckets cm_buckets_of_range(const CmSource *source) {
  return cm_buckets_new(source->type, source->range->low, source->range->high);
}

/* Each share of the pieces has a table of its own. */
typedef struct {
  const CmSource *source;
  CmCountFunction function;
  const void *data;
  int64_t length, stride, shares;
  uint32_t *tables;
  int64_t *sums;
} Counting;

static void count_share(void *data, int64_t share, int thread) {
  const Counting *counting = data;
  uint32_t *table = counting->tables + share * counting->stride;
  memset(table, 0, (size_t)counting->length * sizeof *table);
  CmWalk walk;
  for (int64_t piece = share; piece < counting->source->pieces; piece += counting->shares) {
    for (cm_walk_begin(&walk, counting->source, piece); cm_walk_next(&walk);) {
      cm_fetch(walk.ahead, walk.run.length * cm_type_size(counting->source->type));
      counting->function(counting->data, &walk.run, table);
    }
  }
}

static void merge_tables(void *data, int64_t run, int thread) {
  const Counting *counting = data;
  int64_t first = run * MERGED_RUN, length = cm_min(MERGED_RUN, counting->length - first);
  int64_t *sums = counting->sums + first;
  memset(sums, 0, (size_t)length * sizeof *sums);
  for (int64_t share = 0; share < counting->shares; share++) {
    const uint32_t *table = counting->tables + share * counting->stride + first;
    for (int64_t i = 0; i < length; i++)
      sums[i] += table[i];
  }
}

/* As many as keep the threads busy and pay for their tables, and so many that no counter wraps. */
static int64_t count_shares(const CmCrew *crew, const CmSource *source, int64_t length) {
  int64_t most_cells = source->pieces * source->piece_width * source->piece_height;
  int64_t useful = cm_min(cm_min(crew->threads, source->pieces), most_cells / (2 * length));
  return cm_max(useful, most_cells / INT32_MAX + 1);
}

int64_t *cm_count_batches(const CmCrew *crew, const CmSource *source, int64_t length,
                          CmCountFunction function, const void *data) {
  Counting counting = {.source = source,
                       .function = function,
                       .data = data,
                       .length = length,
                       .stride = cm_divide_up(length, 32) * 32,
                       .shares = count_shares(crew, source, length)};
  int64_t table_bytes = counting.shares * counting.stride * (int64_t)sizeof(uint32_t);
  counting.tables = cm_crew_scratch(crew, CM_SCRATCH_PARTS, (size_t)table_bytes);
  counting.sums = cm_crew_scratch(crew, CM_SCRATCH_COUNTS, (size_t)length * sizeof(int64_t));
  if (!counting.tables || !counting.sums)
    return NULL;
  cm_crew_run(crew, cm_region_bytes(source->region, CM_UINT64), counting.shares, count_share,
              &counting);
  cm_crew_run(crew, table_bytes, cm_divide_up(length, MERGED_RUN), merge_tables, &counting);
  return counting.sums;
}

typedef struct {
  const CmTypeRoutines *typed;
  const CmBuckets *buckets;
} Tally;

static void tally(const void *data, const CmRun *run, uint32_t *counts) {
  const Tally *how = data;
  how->typed->tally(run, how->buckets->base, how->buckets->shift, counts);
}

int64_t *cm_count_buckets(const CmCrew *crew, const CmSource *source, const CmBuckets *buckets) {
  return cm_count_batches(crew, source, buckets->count, tally, &(Tally){source->typed, buckets});
}

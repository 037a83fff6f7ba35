#include <stdatomic.h>

#include "cpu/order.h"

enum { COUNTER_COST = 4 };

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
  int64_t length, pages, shares;
  int64_t most_pieces; /* of a share, so that no counter wraps */
  char *tables;
  size_t table_size;
  int64_t *sums;
  _Alignas(CM_CACHE_LINE) atomic_int_fast64_t next_piece;
} Counting;

static CmCounters lay_out_table(int64_t pages, CmArena *arena) {
  CmCounters table = {.pages = pages, .in_use = cm_arena_take(arena, pages + 1, sizeof(bool))};
  table.words = cm_arena_take(arena, pages * CM_COUNTER_PAGE, sizeof(uint32_t));
  table.bytes = cm_arena_take(arena, pages * CM_COUNTER_PAGE, sizeof(uint8_t));
  return table;
}

static CmCounters table_of(const Counting *counting, int64_t share) {
  return lay_out_table(counting->pages,
                       &(CmArena){counting->tables + (size_t)share * counting->table_size, 0});
}

/* A thread that comes late takes fewer pieces. */
static void count_share(void *data, int64_t share, int thread) {
  Counting *counting = data;
  const CmSource *source = counting->source;
  CmCounters table = table_of(counting, share);
  memset(table.in_use, 0, (size_t)(table.pages + 1) * sizeof(bool));
  CmWalk walk;
  for (int64_t taken = 0, piece;
       taken < counting->most_pieces && (piece = counting->next_piece++) < source->pieces;
       taken++) {
    for (cm_walk_begin(&walk, source, piece); cm_walk_next(&walk);) {
      cm_fetch(walk.ahead, walk.run.length * cm_type_size(source->type));
      counting->function(counting->data, &walk.run, &table);
    }
  }
}

static void fetch_page(CmCounters table, int64_t page) {
  if (table.in_use[table.pages])
    cm_fetch(table.bytes + page * CM_COUNTER_PAGE, CM_COUNTER_PAGE);
  if (table.in_use[page])
    cm_fetch(table.words + page * CM_COUNTER_PAGE, CM_COUNTER_PAGE * sizeof(uint32_t));
}

/* The tables lie in their threads' caches. Each page starts at another, to spread the requests. */
static void merge_page(void *data, int64_t page, int thread) {
  const Counting *counting = data;
  const int64_t shares = counting->shares, first = page * CM_COUNTER_PAGE;
  const int64_t length = cm_min(CM_COUNTER_PAGE, counting->length - first);
  int64_t *restrict sums = memset(counting->sums + first, 0, (size_t)length * sizeof *sums);
  uint32_t bytes[CM_COUNTER_PAGE];
  memset(bytes, 0, (size_t)length * sizeof *bytes);
  for (int64_t share = 0; share < shares; share++)
    cm_fetch(table_of(counting, share).in_use, 1);
  for (int64_t share = page; share < page + shares; share++) {
    CmCounters table = table_of(counting, share % shares);
    if (share + 1 < page + shares)
      fetch_page(table_of(counting, (share + 1) % shares), page);
    for (int64_t i = 0, end = table.in_use[table.pages] ? length : 0; i < end; i++)
      bytes[i] += table.bytes[first + i];
    for (int64_t i = 0, end = table.in_use[page] ? length : 0; i < end; i++)
      sums[i] += table.words[first + i];
  }
  for (int64_t i = 0; i < length; i++)
    sums[i] += bytes[i];
}

/* As many as keep the threads busy and pay for their tables, and no fewer than hold all pieces. */
static int64_t count_shares(const CmExecutor *executor, const Counting *counting) {
  const CmSource *source = counting->source;
  int64_t paying = cm_region_bytes(source->region, CM_UINT64) / (counting->length * COUNTER_COST);
  return cm_max(cm_min(cm_min(executor->threads, source->pieces), paying),
                source->pieces / counting->most_pieces + 1);
}

int64_t *cm_count_batches(const CmExecutor *executor, const CmSource *source, int64_t length,
                          CmCountFunction function, const void *data) {
  CmSource refined = cm_source_refined(source);
  Counting counting = {.source = &refined,
                       .function = function,
                       .data = data,
                       .length = length,
                       .pages = cm_divide_up(length, CM_COUNTER_PAGE),
                       .most_pieces = UINT32_MAX / (refined.piece_width * refined.piece_height)};
  counting.shares = count_shares(executor, &counting);
  CmArena arena = {0};
  lay_out_table(counting.pages, &arena);
  counting.table_size = arena.size;
  counting.tables = cm_scratch(executor, CM_SCRATCH_PARTS, (size_t)counting.shares * arena.size);
  counting.sums = cm_scratch(executor, CM_SCRATCH_COUNTS, (size_t)length * sizeof(int64_t));
  if (!counting.tables || !counting.sums)
    return NULL;
  cm_parallel_for(executor, cm_region_bytes(source->region, CM_UINT64), counting.shares,
                  count_share, &counting);
  cm_parallel_for(executor, counting.shares * length * COUNTER_COST, counting.pages, merge_page,
                  &counting);
  return counting.sums;
}

typedef struct {
  const CmTypeRoutines *typed;
  const CmBuckets *buckets;
} Tally;

static void tally(const void *data, const CmRun *run, const CmCounters *counters) {
  const Tally *how = data;
  how->typed->tally(run, how->buckets->base, how->buckets->shift, counters);
}

int64_t *cm_count_buckets(const CmExecutor *executor, const CmSource *source,
                          const CmBuckets *buckets) {
  return cm_count_batches(executor, source, buckets->count, tally,
                          &(Tally){source->typed, buckets});
}

/* A region's keys, gathered for the sort. */
#include <stdatomic.h>

#include "cpu/order.h"
#include "cpu/sort.h"

typedef struct {
  const CmSource *source;
  const CmChoice *choice;
  uint64_t *keys;
  atomic_int_fast64_t count;
  atomic_uint_fast64_t least, greatest;
} Collection;

static int keep_chosen(const CmChoice *choice, uint64_t *keys, int count) {
  const CmBuckets buckets = choice->buckets;
  int kept = 0;
  for (int i = 0; i < count; i++) {
    uint64_t key = keys[i];
    keys[kept] = key;
    kept += choice->flags[(key - buckets.base) >> buckets.shift];
  }
  return kept;
}

static void widen_bounds(Collection *collection, uint64_t low, uint64_t high) {
  uint_fast64_t known = collection->least;
  while (low < known && !atomic_compare_exchange_weak(&collection->least, &known, low))
    continue;
  known = collection->greatest;
  while (high > known && !atomic_compare_exchange_weak(&collection->greatest, &known, high))
    continue;
}

static void hand_in(Collection *collection, const uint64_t *keys, int count) {
  memcpy(collection->keys + atomic_fetch_add(&collection->count, count), keys,
         (size_t)count * sizeof *keys);
}

/* Keys land in any order, which the sort undoes. They are held until they are worth a turn at the
 * count that all threads share. */
static void collect_piece(void *data, int64_t piece, int thread) {
  Collection *collection = data;
  const CmSource *source = collection->source;
  const CmChoice *choice = collection->choice;
  uint64_t keys[2 * CM_BATCH], least = UINT64_MAX, greatest = 0;
  int held = 0;
  CmWalk walk;
  for (cm_walk_begin(&walk, source, piece); cm_walk_next(&walk);) {
    cm_fetch(walk.ahead, walk.run.length * cm_type_size(source->type));
    source->typed->keys(&walk.run, keys + held);
    held += choice ? keep_chosen(choice, keys + held, walk.run.count) : walk.run.count;
    if (held >= CM_BATCH) {
      hand_in(collection, keys, held);
      held = 0;
    }
    uint64_t low = cm_key_of(source->type, walk.run.min);
    uint64_t high = cm_key_of(source->type, walk.run.max);
    least = low < least ? low : least;
    greatest = high > greatest ? high : greatest;
  }
  hand_in(collection, keys, held);
  widen_bounds(collection, least, greatest);
}

const uint64_t *cm_sorted_keys(const CmExecutor *executor, const CmSource *source,
                               const CmChoice *choice, int64_t *count) {
  size_t size = (size_t)(choice ? choice->count : source->region->n_cells) * sizeof(uint64_t);
  CmSource refined = cm_source_refined(source);
  Collection collection = {.source = &refined, .choice = choice, .least = UINT64_MAX};
  collection.keys = cm_scratch(executor, CM_SCRATCH_KEYS, size);
  uint64_t *spare = cm_scratch(executor, CM_SCRATCH_SPARE_KEYS, size);
  if (!collection.keys || !spare)
    return NULL;
  cm_parallel_for(executor, cm_region_bytes(source->region, CM_UINT64), refined.pieces,
                  collect_piece, &collection);
  *count = collection.count;
  return cm_sort_keys(executor, collection.keys, spare, *count, collection.least,
                      collection.greatest);
}

/* A radix sort from the lowest digit up, over only the bits in which the keys differ. */
#include <stdatomic.h>

#include "cpu/order.h"

enum {
  FEW_KEYS = 48,
  MANY_KEYS = 1024,
  SMALL_DIGIT_BITS = 7,
  DIGIT_BITS = 11,
  SHARE_KEYS = 1 << 15,
  KEY_COST = 32
};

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

static void widen_bounds(Collection *collection, const CmRun *run) {
  uint64_t low = cm_key_of(collection->source->type, run->min);
  uint64_t high = cm_key_of(collection->source->type, run->max);
  uint_fast64_t known = collection->least;
  while (low < known && !atomic_compare_exchange_weak(&collection->least, &known, low))
    continue;
  known = collection->greatest;
  while (high > known && !atomic_compare_exchange_weak(&collection->greatest, &known, high))
    continue;
}

/* Batches land in any order, which the sort undoes. */
static void collect_piece(void *data, int64_t piece, int thread) {
  Collection *collection = data;
  uint64_t keys[CM_BATCH + 1];
  CmWalk walk;
  for (cm_walk_begin(&walk, collection->source, piece); cm_walk_next(&walk);) {
    collection->source->typed->keys(&walk.run, keys);
    int count = walk.run.count;
    if (collection->choice)
      count = keep_chosen(collection->choice, keys, count);
    memcpy(collection->keys + atomic_fetch_add(&collection->count, count), keys,
           (size_t)count * sizeof *keys);
    widen_bounds(collection, &walk.run);
  }
}

static void sort_by_insertion(uint64_t *keys, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    uint64_t key = keys[i];
    int64_t place = i;
    for (; place > 0 && keys[place - 1] > key; place--)
      keys[place] = keys[place - 1];
    keys[place] = key;
  }
}

typedef struct {
  uint64_t *from, *to;
  int64_t count, shares, share_size;
  uint64_t base, digits;
  int shift;
  int64_t *places; /* per share and digit */
} Pass;

static void count_digits(void *data, int64_t share, int thread) {
  const Pass pass = *(const Pass *)data;
  int64_t *counts = pass.places + (uint64_t)share * pass.digits;
  memset(counts, 0, pass.digits * sizeof *counts);
  int64_t end = cm_min((share + 1) * pass.share_size, pass.count);
  for (int64_t i = share * pass.share_size; i < end; i++)
    counts[((pass.from[i] - pass.base) >> pass.shift) & (pass.digits - 1)]++;
}

static void place_digits(const Pass *pass) {
  int64_t place = 0;
  for (uint64_t digit = 0; digit < pass->digits; digit++) {
    for (int64_t share = 0; share < pass->shares; share++) {
      int64_t *entry = &pass->places[(uint64_t)share * pass->digits + digit], count = *entry;
      *entry = place;
      place += count;
    }
  }
}

static void scatter(void *data, int64_t share, int thread) {
  const Pass pass = *(const Pass *)data;
  int64_t *places = pass.places + (uint64_t)share * pass.digits;
  int64_t end = cm_min((share + 1) * pass.share_size, pass.count);
  for (int64_t i = share * pass.share_size; i < end; i++) {
    uint64_t key = pass.from[i];
    uint64_t *place = &pass.to[places[((key - pass.base) >> pass.shift) & (pass.digits - 1)]++];
    *place = key;
    cm_fetch((const void *)((uintptr_t)place + CM_CACHE_LINE), 1);
  }
}

static uint64_t *sort(const CmCrew *crew, const Collection *collection) {
  Pass pass = {.from = collection->keys, .count = collection->count, .base = collection->least};
  int bits = cm_bit_length(collection->greatest - pass.base);
  if (pass.count <= FEW_KEYS || bits == 0) {
    sort_by_insertion(pass.from, pass.count);
    return pass.from;
  }
  int64_t passes = 1 + (bits - 1) / (pass.count < MANY_KEYS ? SMALL_DIGIT_BITS : DIGIT_BITS);
  int digit_bits = (int)cm_divide_up(bits, passes);
  pass.digits = UINT64_C(1) << digit_bits;
  pass.shares = cm_max(cm_min(crew->threads, pass.count / SHARE_KEYS), 1);
  pass.share_size = cm_divide_up(pass.count, pass.shares);
  pass.to = cm_crew_scratch(crew, CM_SCRATCH_SPARE_KEYS, (size_t)pass.count * sizeof(uint64_t));
  pass.places =
      cm_crew_scratch(crew, CM_SCRATCH_PARTS, (size_t)pass.shares * pass.digits * sizeof(int64_t));
  if (!pass.to || !pass.places)
    return NULL;
  for (; pass.shift < bits; pass.shift += digit_bits) {
    cm_crew_run(crew, pass.count * KEY_COST, pass.shares, count_digits, &pass);
    place_digits(&pass);
    cm_crew_run(crew, pass.count * KEY_COST, pass.shares, scatter, &pass);
    uint64_t *sorted = pass.to;
    pass.to = pass.from;
    pass.from = sorted;
  }
  return pass.from;
}

uint64_t *cm_sorted_keys(const CmCrew *crew, const CmSource *source, const CmChoice *choice,
                         int64_t *count) {
  int64_t most = choice ? choice->count : source->region->n_cells;
  Collection collection = {.source = source, .choice = choice, .least = UINT64_MAX};
  collection.keys = cm_crew_scratch(crew, CM_SCRATCH_KEYS, (size_t)most * sizeof(uint64_t));
  if (!collection.keys)
    return NULL;
  cm_crew_run(crew, cm_region_bytes(source->region, CM_UINT64), source->pieces, collect_piece,
              &collection);
  *count = collection.count;
  return sort(crew, &collection);
}

/* Keys that do not fit a core's cache are split into buckets by their highest digit. Each bucket is
 * then one thread's, which sorts it from the lowest digit up without leaving its cache. */
#include "cpu/sort.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "cpu/keys.h"

enum {
  FEW_KEYS = 32,
  MANY_KEYS = 1024,
  CACHED_KEYS = 1 << 16,
  SHARE_KEYS = 1 << 13,
  SMALL_DIGIT_BITS = 8,
  DIGIT_BITS = 11,
  MOST_PASSES = 3,
  SPLIT_BITS = 12,
  BUCKETS = 1 << SPLIT_BITS,
  EVEN_GROUPS = 64,
  KEY_COST = 64,
};

/* Digits are those of key - base, and the keys agree in all but the lowest `bits` of that. They are
 * to end in `result`, which is `keys` or `spare`. */
typedef struct {
  uint64_t *keys, *spare, *result;
  int64_t count;
  uint64_t base;
  int bits;
} Keys;

static Keys part_of(const Keys *all, int64_t first, int64_t end, int bits) {
  return (Keys){all->keys + first, all->spare + first, all->result + first,
                end - first,       all->base,          bits};
}

static void swap_arrays(Keys *keys) {
  uint64_t *moved = keys->spare;
  keys->spare = keys->keys;
  keys->keys = moved;
}

static void deliver(Keys *keys) {
  if (keys->keys != keys->result) {
    memcpy(keys->result, keys->keys, (size_t)keys->count * sizeof *keys->keys);
    swap_arrays(keys);
  }
}

static void sort_by_insertion(const Keys *keys) {
  uint64_t *sorted = keys->result;
  for (int64_t i = 0; i < keys->count; i++) {
    uint64_t key = keys->keys[i];
    int64_t place = i;
    for (; place > 0 && sorted[place - 1] > key; place--)
      sorted[place] = sorted[place - 1];
    sorted[place] = key;
  }
}

static uint64_t differing_bits(const uint64_t *keys, int64_t count, uint64_t base, uint64_t other) {
  uint64_t differing = 0;
  for (int64_t i = 0; i < count; i++)
    differing |= (keys[i] - base) ^ (other - base);
  return differing;
}

/* Keeps the order of keys with equal digits. */
static void sort_by_digit(Keys *keys, int shift, int digit_bits) {
  const uint64_t *restrict from = keys->keys, base = keys->base, mask = (1U << digit_bits) - 1;
  uint64_t *restrict to = keys->spare;
  const int64_t count = keys->count;
  uint32_t places[1 << DIGIT_BITS];
  memset(places, 0, (mask + 1) * sizeof *places);
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++)
    places[((from[i] - base) >> shift) & mask]++;
  for (uint32_t digit = 0, place = 0; digit <= mask; digit++) {
    place += places[digit];
    places[digit] = place - places[digit];
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++)
    to[places[((from[i] - base) >> shift) & mask]++] = from[i];
  swap_arrays(keys);
}

/* The highest digits tell most wide keys apart, and the runs that share them are sorted again. */
static void sort_in_cache(Keys keys) {
  if (keys.count <= FEW_KEYS) {
    sort_by_insertion(&keys);
    return;
  }
  uint64_t differing = differing_bits(keys.keys, keys.count, keys.base, keys.keys[0]);
  int high = cm_bit_length(differing), low = differing ? __builtin_ctzll(differing) : 0;
  int64_t widest = keys.count < MANY_KEYS ? SMALL_DIGIT_BITS : DIGIT_BITS;
  int cut = (int)cm_max(low, high - MOST_PASSES * widest), shift = cut;
  for (int64_t passes = cm_divide_up(high - cut, widest); passes > 0; passes--) {
    int digit_bits = (int)cm_divide_up(high - shift, passes);
    sort_by_digit(&keys, shift, digit_bits);
    shift += digit_bits;
  }
  deliver(&keys);
  for (int64_t first = 0, end = 1; cut > low && first < keys.count; first = end++) {
    uint64_t digits = (keys.keys[first] - keys.base) >> cut;
    while (end < keys.count && (keys.keys[end] - keys.base) >> cut == digits)
      end++;
    if (end - first > 1)
      sort_in_cache(part_of(&keys, first, end, cut));
  }
}

/* Neighbouring buckets, which are one task. */
typedef struct {
  int first, end;
  int64_t count;
} Group;

typedef struct {
  Keys keys;
  int shift;
  int64_t shares;
  int64_t (*offsets)[BUCKETS]; /* each share's count in each bucket */
  atomic_uint_fast64_t differing;
  int64_t starts[BUCKETS + 1];
  Group groups[2 * EVEN_GROUPS + 1];
} Split;

static Keys share_of(const Split *split, int64_t share) {
  int64_t size = cm_divide_up(split->keys.count, split->shares);
  return part_of(&split->keys, cm_min(share * size, split->keys.count),
                 cm_min((share + 1) * size, split->keys.count), split->keys.bits);
}

static void count_buckets(void *data, int64_t share, int thread) {
  Split *split = data;
  const Keys own = share_of(split, share);
  const int shift = split->shift;
  int64_t *restrict counts = memset(split->offsets[share], 0, sizeof *split->offsets);
#pragma GCC unroll 4
  for (int64_t i = 0; i < own.count; i++)
    counts[((own.keys[i] - own.base) >> shift) % BUCKETS]++;
  split->differing |= differing_bits(own.keys, own.count, own.base, split->keys.keys[0]);
}

static void find_starts(Split *split) {
  memset(split->starts, 0, sizeof split->starts);
  for (int64_t share = 0; share < split->shares; share++) {
    for (int bucket = 0; bucket < BUCKETS; bucket++)
      split->starts[bucket + 1] += split->offsets[share][bucket];
  }
  for (int bucket = 0; bucket < BUCKETS; bucket++)
    split->starts[bucket + 1] += split->starts[bucket];
}

static void fill_buckets(void *data, int64_t share, int thread) {
  const Split *split = data;
  const Keys own = share_of(split, share);
  const int shift = split->shift;
  uint64_t *to = split->keys.spare;
  int64_t places[BUCKETS];
  memcpy(places, split->starts, sizeof places);
  for (int64_t before = 0; before < share; before++) {
    for (int bucket = 0; bucket < BUCKETS; bucket++)
      places[bucket] += split->offsets[before][bucket];
  }
  for (int64_t i = 0; i < own.count; i++) {
    uint64_t key = own.keys[i], *place = &to[places[((key - own.base) >> shift) % BUCKETS]++];
    *place = key;
    cm_fetch((const void *)((uintptr_t)place + CM_CACHE_LINE), 1);
  }
}

static int larger_first(const void *a, const void *b) {
  int64_t of_a = ((const Group *)a)->count, of_b = ((const Group *)b)->count;
  return (of_a < of_b) - (of_a > of_b);
}

/* The largest come first, so that the threads end together. */
static int64_t group_buckets(Split *split) {
  const int64_t *starts = split->starts, even = split->keys.count / EVEN_GROUPS + 1;
  size_t groups = 0;
  for (int first = 0, end = 1; first < BUCKETS; first = end++) {
    while (end < BUCKETS && starts[end + 1] - starts[first] <= even)
      end++;
    split->groups[groups++] = (Group){first, end, starts[end] - starts[first]};
  }
  qsort(split->groups, groups, sizeof(Group), larger_first);
  return (int64_t)groups;
}

static int64_t group_bytes(void *data, int64_t group) {
  return ((const Split *)data)->groups[group].count * KEY_COST;
}

static bool sort(const CmExecutor *executor, Keys keys);

static bool sort_group(void *data, int64_t group, const CmExecutor *executor) {
  const Split *split = data;
  for (int bucket = split->groups[group].first; bucket < split->groups[group].end; bucket++) {
    const int64_t *starts = split->starts + bucket;
    if (!sort(executor, part_of(&split->keys, starts[0], starts[1], split->shift)))
      return false;
  }
  return true;
}

static bool sort_by_buckets(const CmExecutor *executor, Keys keys) {
  Split split = {.keys = keys,
                 .shift = (int)cm_max(keys.bits - SPLIT_BITS, 0),
                 .shares = cm_min(executor->threads, keys.count / SHARE_KEYS)};
  split.offsets =
      cm_scratch(executor, CM_SCRATCH_PARTS, (size_t)split.shares * sizeof *split.offsets);
  if (!split.offsets)
    return false;
  cm_parallel_for(executor, keys.count * KEY_COST, split.shares, count_buckets, &split);
  keys.bits = cm_bit_length(split.differing);
  if (keys.bits <= split.shift) /* one bucket has them all */
    return sort(executor, keys);
  find_starts(&split);
  cm_parallel_for(executor, keys.count * KEY_COST, split.shares, fill_buckets, &split);
  swap_arrays(&split.keys);
  return cm_parallel_tasks(executor,
                           &(CmTasks){group_buckets(&split), group_bytes, sort_group, &split});
}

static bool sort(const CmExecutor *executor, Keys keys) {
  if (keys.bits == 0)
    deliver(&keys);
  else if (keys.count <= CACHED_KEYS)
    sort_in_cache(keys);
  else
    return sort_by_buckets(executor, keys);
  return true;
}

uint64_t *cm_sort_keys(const CmExecutor *executor, uint64_t *keys, uint64_t *spare, int64_t count,
                       uint64_t least, uint64_t greatest) {
  int bits = cm_bit_length(greatest - least);
  uint64_t *result = bits ? spare : keys;
  return sort(executor, (Keys){keys, spare, result, count, least, bits}) ? result : NULL;
}

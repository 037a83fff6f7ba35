/* The sort equals qsort() on keys that crowd into few buckets, at the sizes where its way changes.
 */
#include "cpu/sort.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KEYS = 300000, MOST_THREADS = 16 };

typedef enum { NOISE, MAGNITUDES, HALF_EQUAL, OUTLIER, NESTED, FAR_BITS, DESCENDING, KINDS } Kind;

static uint64_t given[MOST_KEYS], expected[MOST_KEYS], keys[MOST_KEYS], spare[MOST_KEYS];

static uint64_t random_bits(void) {
  static uint64_t state = 1;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static uint64_t key_of(Kind kind, int64_t index) {
  uint64_t bits = random_bits(), middle = UINT64_C(1) << 63;
  switch (kind) {
  case MAGNITUDES:
    return bits >> random_bits() % 64;
  case HALF_EQUAL:
    return bits % 2 ? middle : bits;
  case OUTLIER:
    return index == 5 ? UINT64_MAX : middle - 500 + bits % 1000;
  case NESTED: /* at each digit, all but a few keys agree */
    return index < 60 ? UINT64_C(1) << index : bits % 8;
  case FAR_BITS:
    return bits & UINT64_C(0xc000000100000003);
  case DESCENDING:
    return UINT64_MAX - 3 * (uint64_t)index;
  default:
    return bits;
  }
}

static int ascending(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

static bool sorts_rightly(int threads, int64_t count) {
  CmWorkspace workspaces[MOST_THREADS] = {0};
  CmExecutor executor = {.workers = cm_workers_new(threads), .workspaces = workspaces};
  executor.threads = cm_workers_count(executor.workers);
  size_t size = (size_t)count * sizeof *keys;
  const uint64_t *sorted =
      cm_sort_keys(&executor, memcpy(keys, given, size), memset(spare, 1, size), count, expected[0],
                   expected[count - 1]);
  bool right = sorted && memcmp(sorted, expected, size) == 0;
  cm_workers_free(executor.workers);
  for (int thread = 0; thread < threads; thread++)
    cm_workspace_clear(&workspaces[thread]);
  return right;
}

int main(void) {
  static const int64_t counts[] = {1, 2, 32, 33, 1023, 1024, 65536, 65537, MOST_KEYS};
  int faults = 0;
  for (Kind kind = 0; kind < KINDS; kind++) {
    for (size_t which = 0; which < sizeof counts / sizeof *counts; which++) {
      int64_t count = counts[which];
      for (int64_t i = 0; i < count; i++)
        expected[i] = given[i] = key_of(kind, i);
      qsort(expected, (size_t)count, sizeof *expected, ascending);
      for (int threads = 1; threads <= MOST_THREADS; threads *= 4) {
        if (!sorts_rightly(threads, count)) {
          printf("wrong: kind %d, %" PRId64 " keys, %d threads\n", kind, count, threads);
          faults++;
        }
      }
    }
  }
  printf("%d faults\n", faults);
  return faults != 0;
}

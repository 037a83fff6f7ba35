#include "caps/grow.h"

#include <stdlib.h>
#include <string.h>

void *cm_zeroed(int64_t count, size_t item_size, CmStatus *status) {
  void *items = calloc(count > 0 ? (size_t)count : 1, item_size);
  if (!items)
    cm_fail(status, CM_ERROR_MEMORY, "Out of memory for %lld items of %zu bytes", (long long)count,
            item_size);
  return items;
}

bool cm_grow(void *array, int64_t *capacity, int64_t wanted, size_t item_size, CmStatus *status) {
  if (wanted <= *capacity)
    return true;
  int64_t larger = wanted > 2 * *capacity ? wanted : 2 * *capacity;
  void *old, *items = cm_zeroed(larger, item_size, status);
  if (!items)
    return false;
  memcpy(&old, array, sizeof old);
  if (old)
    memcpy(items, old, (size_t)*capacity * item_size);
  free(old);
  memcpy(array, &items, sizeof items);
  *capacity = larger;
  return true;
}

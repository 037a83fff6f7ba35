#include "tests/fake/ranges.h"

typedef struct {
  guintptr start, end;
  Place place;
} Range;

static GSList *ranges;

static Range *range_over(const void *data, size_t size) {
  for (const GSList *item = ranges; item; item = item->next) {
    Range *range = item->data;
    if ((guintptr)data < range->end && (guintptr)data + size > range->start)
      return range;
  }
  return NULL;
}

Place place_of(const void *data, size_t size) {
  const Range *range = range_over(data, size);
  g_assert_true(!range || ((guintptr)data >= range->start && (guintptr)data + size <= range->end));
  return range ? range->place : PAGEABLE;
}

void range_add(const void *data, size_t size, Place place) {
  Range range = {(guintptr)data, (guintptr)data + size, place};
  g_assert_null(range_over(data, size));
  ranges = g_slist_prepend(ranges, g_memdup2(&range, sizeof range));
}

size_t range_remove(const void *data, Place place) {
  g_autofree Range *range = range_over(data, 1);
  g_assert_true(range && range->start == (guintptr)data && range->place == place);
  ranges = g_slist_remove(ranges, range);
  return range->end - range->start;
}

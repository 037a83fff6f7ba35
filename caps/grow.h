/* Arrays that grow, for the plain C that has no GLib. */
#pragma once

#include "caps/status.h"

CM_BEGIN_DECLS

/* Makes room for `wanted` items in the malloc'ed array whose pointer is at `array`. New items are
 * zero. On failure the array stays as it was. */
bool cm_grow(void *array, int64_t *capacity, int64_t wanted, size_t item_size, CmStatus *status);

/* `count` zeroed items to free(); not NULL for a count of 0. */
void *cm_zeroed(int64_t count, size_t item_size, CmStatus *status);

CM_END_DECLS

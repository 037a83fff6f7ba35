/* Where the simulated GPU's memory lies. Under its lock. */
#pragma once

#include <glib.h>

typedef enum { PAGEABLE, PINNED, DEVICE } Place;

/* All three abort on a range that overlaps another, is not known, or lies partly in one. */
void range_add(const void *data, size_t size, Place place);
/* Returns its size. */
size_t range_remove(const void *data, Place place);
Place place_of(const void *data, size_t size);

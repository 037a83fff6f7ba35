/* Sorting keys by their digits. */
#pragma once

#include "cpu/executor.h"

/* Sorts keys that lie from `least` to `greatest`. Returns the one of the two arrays that then holds
 * them, or NULL when memory has run out. */
uint64_t *cm_sort_keys(const CmExecutor *executor, uint64_t *keys, uint64_t *spare, int64_t count,
                       uint64_t least, uint64_t greatest);

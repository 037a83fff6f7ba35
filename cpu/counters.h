/* One thread's counters. Each is the sum of a word and a byte, which are cleared only when they are
 * first asked for. Words suit values that lie close together. Bytes keep scattered ones near the
 * first cache, and are a quarter as much to hand to another thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CM_COUNTER_PAGE = 2048 };

typedef struct {
  int64_t pages;
  bool *in_use; /* each page of words, and then the bytes */
  uint32_t *words;
  uint8_t *bytes;
} CmCounters;

/* All words, of which those from `first` to `last` may then be used. */
uint32_t *cm_counters_words(const CmCounters *counters, uint64_t first, uint64_t last);
uint8_t *cm_counters_bytes(const CmCounters *counters);
/* For a byte that has wrapped. */
void cm_counters_carry(const CmCounters *counters, uint64_t index) __attribute__((cold));

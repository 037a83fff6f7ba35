#include "cpu/counters.h"

#include <string.h>

uint32_t *cm_counters_words(const CmCounters *counters, uint64_t first, uint64_t last) {
  for (uint64_t page = first / CM_COUNTER_PAGE; page <= last / CM_COUNTER_PAGE; page++) {
    if (!counters->in_use[page])
      memset(counters->words + page * CM_COUNTER_PAGE, 0, CM_COUNTER_PAGE * sizeof(uint32_t));
    counters->in_use[page] = true;
  }
  return counters->words;
}

uint8_t *cm_counters_bytes(const CmCounters *counters) {
  if (!counters->in_use[counters->pages])
    memset(counters->bytes, 0, (size_t)counters->pages * CM_COUNTER_PAGE);
  counters->in_use[counters->pages] = true;
  return counters->bytes;
}

void cm_counters_carry(const CmCounters *counters, uint64_t index) {
  cm_counters_words(counters, index, index)[index] += UINT8_MAX + 1;
}

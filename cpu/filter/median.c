/* A row is made as if all cells were valid, and then those near an invalid one are made again. */
#include "cpu/filter/median.h"

#include <string.h>

#include "cpu/filter/strip.h"

static uint64_t key_at(const void *keys, int width, int64_t index) {
  return width == 1   ? ((const uint8_t *)keys)[index]
         : width == 2 ? ((const uint16_t *)keys)[index]
         : width == 4 ? ((const uint32_t *)keys)[index]
                      : ((const uint64_t *)keys)[index];
}

static void put_key(void *keys, int width, int64_t index, uint64_t key) {
  if (width == 1)
    ((uint8_t *)keys)[index] = (uint8_t)key;
  else if (width == 2)
    ((uint16_t *)keys)[index] = (uint16_t)key;
  else if (width == 4)
    ((uint32_t *)keys)[index] = (uint32_t)key;
  else
    ((uint64_t *)keys)[index] = key;
}

static double float_of_key(const CmKeys *order, uint64_t key) {
  CmValue bits = {.u = CM_BITS_OF(key, order->sign, order->magnitude)};
  float single;
  memcpy(&single, &(uint32_t){(uint32_t)bits.u}, sizeof single);
  return order->type == CM_FLOAT16   ? cm_half_to_double((uint16_t)bits.u)
         : order->type == CM_FLOAT32 ? single
                                     : bits.f;
}

static uint64_t midway(const CmKeys *order, uint64_t lower, uint64_t upper) {
  if (lower == upper || !cm_type_is_float(order->type))
    return cm_key_midway(lower, upper);
  CmValue mean = {.f = cm_midway(float_of_key(order, lower), float_of_key(order, upper))};
  return cm_key_of_value(order, mean);
}

static bool is_invalid(const CmLine *line, int index) {
  return line->has_invalid && line->flags[index];
}

/* Sorts the valid keys of the window of the row's cell `i`, and returns how many they are. */
static int sort_window(const CmStrip *strip, int i, int64_t y, uint64_t *sorted) {
  const CmFilterJob *job = strip->plan->job;
  int size = job->size, count = 0;
  for (int v = 0; v < size; v++) {
    for (int u = 0; u < size; u++) {
      int64_t column = strip->x + i + u - size / 2, row = y + v - size / 2;
      bool inside = column >= 0 && column < job->from.width && row >= 0 && row < job->from.height;
      if (is_invalid(strip->ring[v], i + u) || (job->filter == CM_FILTER_REPAIR && !inside))
        continue;
      uint64_t key = key_at(strip->ring[v]->cells, strip->cell_size, i + u);
      int place = count++;
      for (; place > 0 && sorted[place - 1] > key; place--)
        sorted[place] = sorted[place - 1];
      sorted[place] = key;
    }
  }
  return count;
}

static uint64_t median_of_valid(const CmStrip *strip, int i, int64_t y) {
  const CmFilterJob *job = strip->plan->job;
  const CmLine *centre = strip->ring[job->size / 2];
  uint64_t sorted[CM_MAX_MEDIAN * CM_MAX_MEDIAN];
  bool stays = job->filter == CM_FILTER_MEDIAN && is_invalid(centre, i + job->size / 2);
  int count = stays ? 0 : sort_window(strip, i, y, sorted);
  if (count > 0)
    return midway(&strip->plan->order, sorted[(count - 1) / 2], sorted[count / 2]);
  return cm_key_left_invalid(&strip->plan->order,
                             key_at(centre->cells, strip->cell_size, i + job->size / 2));
}

/* Flags the columns that have an invalid cell within `reach` rows of the centre. */
static bool merge_flags(const CmStrip *strip, int reach, uint8_t *restrict merged) {
  int centre = strip->plan->height / 2, length = strip->line_length;
  bool any = false;
  for (int v = centre - reach; v <= centre + reach; v++) {
    const uint8_t *flags = strip->ring[v]->flags;
    if (!strip->ring[v]->has_invalid)
      continue;
    if (!any)
      memset(merged, 0, (size_t)length);
    for (int i = 0; i < length; i += (int)sizeof(uint64_t)) {
      uint64_t words[2];
      memcpy(words, merged + i, sizeof *words);
      memcpy(words + 1, flags + i, sizeof *words);
      memcpy(merged + i, &(uint64_t){words[0] | words[1]}, sizeof *words);
    }
    any = true;
  }
  return any;
}

static void redo_near_invalid(const CmStrip *strip, int64_t y, const CmLine *results) {
  int radius = strip->plan->height / 2;
  int reach = strip->plan->job->filter == CM_FILTER_REPAIR ? 0 : radius, done = 0;
  if (!merge_flags(strip, reach, results->flags))
    return;
  const uint8_t *flag = results->flags, *end = flag + strip->line_length;
  for (; (flag = memchr(flag, 1, (size_t)(end - flag))); flag++) {
    int centre = (int)(flag - results->flags) - radius;
    for (done = (int)cm_max(done, centre - reach); done < cm_min(centre + reach + 1, strip->length);
         done++)
      put_key(results->cells, strip->cell_size, done, median_of_valid(strip, done, y));
  }
}

static void make_row(const CmStrip *strip, int64_t y) {
  const CmKeyRoutines *keys = &strip->routines->filters->keys[__builtin_ctz(strip->cell_size)];
  int size = strip->plan->height, radius = size / 2;
  const CmLine *results = &strip->lines[size];
  if (strip->plan->job->filter == CM_FILTER_REPAIR) {
    memcpy(results->cells, (char *)strip->ring[radius]->cells + (int64_t)radius * strip->cell_size,
           (size_t)strip->length * (size_t)strip->cell_size);
  } else {
    for (int v = 0; v < size; v++)
      strip->addresses[v] = strip->ring[v]->cells;
    keys->medians(strip->addresses, size, strip->length, results->cells);
  }
  redo_near_invalid(strip, y, results);
  if (strip->plan->order.sign)
    keys->from_keys(&strip->plan->order, results->cells, strip->length, results->cells);
  cm_strip_write(strip, y, results->cells);
}

static void make_strip(const CmStrip *strip) {
  int size = strip->plan->height;
  for (int64_t y = strip->top - size + 1; y < strip->bottom; y++) {
    cm_strip_read(strip, y + size / 2, cm_strip_turn(strip));
    if (y >= strip->top)
      make_row(strip, y);
  }
}

bool cm_take_medians(const CmExecutor *executor, const CmFilterJob *job) {
  return cm_strips_run(executor, &(CmStripPlan){job, job->size, job->size, CM_LINE_KEYS,
                                                cm_keys_new(job->from.type, &job->valid),
                                                .spare_lines = 1, .make = make_strip});
}

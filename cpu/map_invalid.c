#include "cpu/map_invalid.h"

#include <math.h>
#include <string.h>

#include "cpu/row.h"

bool cm_validity_find(CmValidity *validity, const CmRoutines *routines, CmType type,
                      const void *cells, int length, const CmRange *range) {
  CmRun run = {.cells = cells, .length = length, .count = length};
  routines->types[type].extremes(&run);
  if (cm_range_holds(type, range, run.min) && cm_range_holds(type, range, run.max))
    return false;
  CmValue kept[CM_MAP_RUN];
  routines->types[type].filter(&run, range, kept, validity->keep);
  validity->length = length;
  return true;
}

static CmValue nan_as(const CmRoutines *routines, CmType type) {
  CmValue cell = {0};
  routines->types[type].from_doubles(&(double){NAN}, 1, &cell);
  return cell;
}

/* With a size that the compiler knows, which is one store. */
static inline void put_cell(char *cells, int64_t index, const CmValue *cell, int size) {
  if (size == 1)
    memcpy(cells + index, cell, 1);
  else if (size == 2)
    memcpy(cells + 2 * index, cell, 2);
  else if (size == 4)
    memcpy(cells + 4 * index, cell, 4);
  else
    memcpy(cells + 8 * index, cell, 8);
}

void cm_validity_erase(const CmValidity *validity, const CmRoutines *routines, CmType type,
                       void *cells) {
  CmValue nan = nan_as(routines, type);
  for (int i = 0; i < validity->length; i++) {
    if (!validity->keep[i])
      put_cell(cells, i, &nan, cm_type_size(type));
  }
}

void cm_invalid_report_add(CmInvalidReport *report, const CmValidity *validity, int64_t first) {
  if (!report->begun) {
    pthread_mutex_lock(&report->lock);
    if (!report->begun)
      memset(report->bits, 0, (size_t)(report->stride * report->height));
    report->begun = true;
    pthread_mutex_unlock(&report->lock);
  }
  int64_t x = first % report->width, y = first / report->width;
  for (int i = 0; i < validity->length;) {
    int count = (int)cm_min(cm_min(8 - x % 8, report->width - x), validity->length - i), byte = 0;
    for (int k = 0; k < count; k++)
      byte |= !validity->keep[i + k] << k;
    if (byte) /* the runs of two threads can meet within a byte */
      __atomic_fetch_or(&report->bits[y * report->stride + x / 8], byte << x % 8, __ATOMIC_RELAXED);
    i += count;
    x += count;
    if (x == report->width) {
      x = 0;
      y++;
    }
  }
}

enum { PIECE_BYTES = 1 << 14 };

typedef struct {
  const CmMapJob *job;
  CmValue nan;
} Masking;

static void mask_piece(void *data, int64_t piece, int thread) {
  const Masking *masking = data;
  const CmView *mask = &masking->job->mask, *to = &masking->job->to;
  const uint8_t *bytes = mask->data;
  int64_t end = cm_min((piece + 1) * PIECE_BYTES, mask->width * mask->height);
  for (int64_t i = piece * PIECE_BYTES; i < end; i++) {
    if (!bytes[i])
      continue;
    char *cells = cm_row_address(to, i % mask->width * 8, i / mask->width);
    for (unsigned bits = bytes[i]; bits; bits &= bits - 1)
      put_cell(cells, __builtin_ctz(bits), &masking->nan, to->step);
  }
}

void cm_map_apply_mask(const CmExecutor *executor, const CmMapJob *job) {
  int64_t bytes = job->mask.width * job->mask.height;
  Masking masking = {job, nan_as(executor->routines, job->to.type)};
  cm_parallel_for(executor, 8 * bytes, cm_divide_up(bytes, PIECE_BYTES), mask_piece, &masking);
}

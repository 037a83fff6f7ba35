#include "cpu/filter/bin.h"

#include <math.h>
#include <string.h>

#include "cpu/filter/strip.h"

/* The most columns that are summed at a time. With few, the sums overlap the wait for memory. */
enum { RUN = CM_MAX_BIN };

/* What an invalid bin holds. */
static CmValue marker_of(const CmStrip *strip) {
  CmType type = strip->plan->job->to.type;
  CmValue cell = {0};
  double value = cm_type_is_float(type) ? NAN : INFINITY;
  strip->routines->types[type].from_doubles(&value, 1, &cell);
  return cell;
}

/* Flags the bins of a run that have one of the line's invalid cells. */
static void flag_bins(const CmLine *line, int size, int bins, uint8_t *flags) {
  const uint8_t *flag = line->flags, *end = flag + (int64_t)size * bins;
  while ((flag = memchr(flag, 1, (size_t)(end - flag)))) {
    int64_t bin = (flag - line->flags) / size;
    flags[bin] = 1;
    flag = line->flags + (bin + 1) * size;
  }
}

static void sum_run(const CmStrip *strip, int64_t x, int64_t y, int bins, char *results) {
  const CmFilterJob *job = strip->plan->job;
  const CmFilterRoutines *routines = strip->routines->filters;
  CmType type = job->from.type == CM_FLOAT16 ? CM_FLOAT32 : job->from.type;
  _Alignas(CM_CACHE_LINE) CmInt128 sums[RUN];
  sums[0] = 0; /* for the compiler, which does not know that `size` is above 0 */
  CmValue room[RUN];
  uint8_t cell_flags[RUN], bin_flags[RUN] = {0};
  CmLine line = {.flags = cell_flags};
  int size = job->size, length = bins * size;
  bool has_invalid = false;
  for (int row = 0; row < size; row++) {
    const void *cells = cm_strip_cells(strip, x * size, y * size + row, length, room, &line);
    routines->add_line(type, cells, length, size, row == 0, sums);
    if (line.has_invalid)
      flag_bins(&line, size, bins, bin_flags);
    has_invalid |= line.has_invalid;
  }
  routines->add_bins(type, sums, size, bins, job->to.type, results);
  if (!has_invalid)
    return;
  CmValue marker = marker_of(strip);
  for (int64_t i = 0; i < bins; i++) {
    if (bin_flags[i])
      memcpy(results + i * job->to.step, &marker, (size_t)job->to.step);
  }
}

static void make_strip(const CmStrip *strip) {
  const CmFilterJob *job = strip->plan->job;
  char *results = strip->lines[0].cells;
  int run = RUN / job->size;
  for (int64_t y = strip->top; y < strip->bottom; y++) {
    for (int64_t i = 0; i < strip->length; i += run) {
      sum_run(strip, strip->x + i, y, (int)cm_min(run, strip->length - i),
              results + i * job->to.step);
    }
    cm_strip_write(strip, y, results);
  }
}

bool cm_bin(const CmExecutor *executor, const CmFilterJob *job) {
  return cm_strips_run(executor, &(CmStripPlan){job, 1, 1, CM_LINE_DOUBLES, .make = make_strip});
}

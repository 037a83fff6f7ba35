/* A temporal job, a tile at a time: its cells, which of them are invalid, and the window's ring.
 * The arithmetic is in routines/temporal.h. */
#include <string.h>

#include "cpu/map_invalid.h"
#include "cpu/operations.h"
#include "cpu/row.h"

enum { TILE = CM_TEMPORAL_TILE, CELLS_AHEAD = 4 * TILE, PIECE_CELLS = 1 << 16 };

_Static_assert(TILE <= (int)CM_MAP_RUN, "a CmValidity has the flags of a tile");

typedef struct {
  const CmRoutines *routines;
  CmTemporalPlan plan;
  bool streamed;
  CmInvalidReport *report;
} Work;

/* The part of a run that lies in one row. */
typedef struct {
  int64_t x, y;
  int start, length;
} Part;

static Part first_part(int64_t width, const CmTemporalRun *run) {
  int64_t y = run->first < width ? 0 : run->first / width, x = run->first - y * width;
  return (Part){x, y, 0, (int)cm_min(width - x, run->length)};
}

static Part next_part(int64_t width, const CmTemporalRun *run, Part part) {
  int start = part.start + part.length;
  return (Part){0, part.y + 1, start, (int)cm_min(width, run->length - start)};
}

#define FOR_EACH_PART(part, width, run)                                                            \
  for (Part(part) = first_part(width, run); (part).length > 0; (part) = next_part(width, run, part))

static const void *read_cells(const Work *work, const CmTemporalRun *run, char *room) {
  const CmView *from = &work->plan.job.from;
  FOR_EACH_PART(part, from->width, run) {
    cm_fetch(cm_row_address(from, cm_min(part.x + CELLS_AHEAD, from->width - 1), part.y),
             (int64_t)part.length * from->step);
    if (part.length == run->length)
      return cm_row_cells(work->routines, from, part.x, part.y, part.length, room);
    work->routines->gather(from, part.x, part.y, part.length,
                           room + (int64_t)part.start * cm_type_size(from->type));
  }
  return room;
}

/* Whether any cell is invalid. Fills `validity` if so. */
static bool find_invalid(const Work *work, const CmTemporalRun *run, CmValidity *validity) {
  const CmTemporalJob *job = &work->plan.job;
  double doubles[TILE];
  bool half = job->from.type == CM_FLOAT16;
  if (half)
    work->routines->types[CM_FLOAT16].to_doubles(run->entering, run->length, doubles);
  bool found = !job->valid.everything &&
               cm_validity_find(validity, work->routines, half ? CM_FLOAT64 : job->from.type,
                                half ? doubles : run->entering, run->length, &job->valid);
  if (!job->mask.data)
    return found;
  if (!found)
    memset(validity->keep, 1, sizeof validity->keep);
  validity->length = run->length;
  FOR_EACH_PART(part, work->plan.width, run) {
    const uint8_t *bytes = cm_row_address(&job->mask, 0, part.y);
    for (int64_t byte = part.x / 8; 8 * byte < part.x + part.length; byte++) {
      for (unsigned bits = bytes[byte]; bits; bits &= bits - 1) {
        int64_t i = 8 * byte + __builtin_ctz(bits) - part.x;
        if (i >= 0 && i < part.length) {
          validity->keep[part.start + i] = 0;
          found = true;
        }
      }
    }
  }
  return found;
}

/* Reads the marks of the frame that leaves into `flags`, and writes those of the one that enters.
 */
static void exchange_marks(const Work *work, CmTemporalRun *run, uint8_t *flags) {
  static const uint16_t none[TILE / 16];
  const CmTemporalPlan *plan = &work->plan;
  uint8_t *marks = plan->marks + (plan->slot * plan->pitch + run->first) / 8;
  if (plan->leaves_marked && memcmp(marks, none, sizeof none) != 0) {
    work->routines->spread_bits((const uint16_t *)marks, TILE / 16, flags);
    for (int i = 0; i < TILE; i++)
      flags[i] = !flags[i];
    run->leaving_flags = flags;
  }
  memset(marks, 0, sizeof none);
  for (int i = 0; run->entering_flags && i < run->length; i++)
    marks[i / 8] |= !run->entering_flags[i] << i % 8;
}

static void count_missing(const CmTemporalPlan *plan, CmTemporalRun *run) {
  uint32_t *restrict missing = plan->missing + run->first;
  const uint8_t *entering = run->entering_flags, *leaving = run->leaving_flags;
  if (!plan->has_missing)
    memset(missing, 0, run->length * sizeof *missing);
  for (int i = 0; entering && i < run->length; i++)
    missing[i] += !entering[i];
  for (int i = 0; leaving && i < run->length; i++)
    missing[i] -= !leaving[i];
  run->missing = missing;
}

static void write_results(const Work *work, const CmTemporalRun *run) {
  const CmView *to = &work->plan.job.to;
  uint16_t swapped[TILE];
  const char *cells = run->results;
  if (to->swapped) {
    CmView native = cm_view_packed(run->results, CM_UINT16, run->length, 1);
    native.swapped = true;
    cells = cm_row_cells(work->routines, &native, 0, 0, run->length, swapped);
  }
  FOR_EACH_PART(part, to->width, run) {
    void *target = cm_row_address(to, part.x, part.y);
    const char *source = cells + (int64_t)part.start * to->step;
    if (work->streamed)
      work->routines->stream(target, source, (size_t)part.length * (size_t)to->step);
    else
      memcpy(target, source, (size_t)part.length * (size_t)to->step);
  }
}

static void combine_tile(const Work *work, int64_t first) {
  const CmTemporalPlan *plan = &work->plan;
  _Alignas(CM_CACHE_LINE) CmValue room[TILE], results[TILE];
  CmValidity entering, made;
  uint8_t leaving_flags[TILE];
  CmTemporalRun run = {.first = first,
                       .length = (int)cm_min(TILE, plan->cells - first),
                       .results = plan->job.to.data ? results : NULL,
                       .result_flags = made.keep};
  int64_t size = cm_type_size(plan->job.from.type);
  size_t bytes = (size_t)(run.length * size);
  if (plan->job.from.data)
    run.entering = read_cells(work, &run, (char *)room);
  if (run.entering && plan->checks && find_invalid(work, &run, &entering)) {
    run.entering = memmove(room, run.entering, bytes);
    run.entering_flags = entering.keep;
    cm_validity_erase(&entering, work->routines, plan->job.from.type, room);
  }
  char *slot = plan->ring ? plan->ring + (plan->slot * plan->pitch + first) * size : NULL;
  run.leaving = plan->leaves ? slot : NULL;
  if (slot && first + CELLS_AHEAD < plan->cells)
    cm_fetch(slot + CELLS_AHEAD * size, (int64_t)bytes);
  if (plan->checks && plan->marks)
    exchange_marks(work, &run, leaving_flags);
  if (plan->checks && plan->missing)
    count_missing(plan, &run);

  work->routines->combine(plan, &run);
  if (slot && run.entering && plan->method != CM_BY_KEYS) /* which stores its keys there */
    memcpy(slot, run.entering, bytes);
  if (run.results)
    write_results(work, &run);
  made.length = run.length;
  if (run.has_result_flags && memchr(made.keep, 0, (size_t)run.length))
    cm_invalid_report_add(work->report, &made, first);
}

/* Whether cells go straight from where they lie into the state. */
static bool needs_no_room(const CmTemporalPlan *plan) {
  const CmView *from = &plan->job.from;
  return (plan->method == CM_BY_INTEGERS || plan->method == CM_BY_KEYS) && !plan->checks &&
         !plan->ring && !plan->job.to.data && from->height == 1 && cm_view_is_plain(from);
}

static void combine_piece(void *data, int64_t piece, int thread) {
  const Work *work = data;
  const CmTemporalPlan *plan = &work->plan;
  int64_t first = piece * PIECE_CELLS, end = cm_min(first + PIECE_CELLS, plan->cells);
  if (needs_no_room(plan)) {
    CmTemporalRun run = {.first = first,
                         .length = (int)(end - first),
                         .entering = cm_row_address(&plan->job.from, first, 0)};
    work->routines->combine(plan, &run);
    return;
  }
  for (; first < end; first += TILE)
    combine_tile(work, first);
  if (work->streamed)
    work->routines->end_streaming();
}

bool cm_cpu_temporal(const CmExecutor *executor, CmTemporalJob *job) {
  CmInvalidReport report = {.width = job->to.width,
                            .stride = cm_divide_up(job->to.width, 8),
                            .height = job->to.height,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
  if (cm_temporal_may_report(job)) {
    report.bits = cm_scratch(executor, CM_SCRATCH_RESULTS, (size_t)(report.stride * report.height));
    if (!report.bits)
      return false;
  }
  Work work = {.routines = executor->routines,
               .plan = cm_temporal_plan(job),
               .streamed = cm_worth_streaming(job->to.width * job->to.height * job->to.step),
               .report = &report};
  cm_parallel_for(executor, work.plan.cells * (int64_t)sizeof(double),
                  cm_divide_up(work.plan.cells, PIECE_CELLS), combine_piece, &work);
  job->invalid = report.begun ? report.bits : NULL;
  return true;
}

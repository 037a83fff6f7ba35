/* Each run of cells takes all its steps while it is in the first cache. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "caps/ops/arithmetic.h"
#include "cpu/map_invalid.h"
#include "cpu/operations.h"
#include "cpu/row.h"

enum { RUN = CM_MAP_RUN, PIECE_CELLS = 1 << 16, CELLS_AHEAD = 4 * RUN };

typedef enum { COPIED, AS_DOUBLES, AS_INTEGERS } Route;

typedef struct {
  const CmRoutines *routines;
  CmMapJob job;
  Route route;
  bool clamped, streamed;
  CmQuantizing quantizing; /* of size 0 where the job has none */
  CmWholeBounds bounds;
  CmInvalidReport *report; /* NULL where nothing can be reported */
} Work;

static void report(const Work *work, int64_t x, int64_t y, const CmValidity *validity) {
  cm_invalid_report_add(work->report, validity, y * work->job.to.width + x);
}

static void report_unless_finite(const Work *work, int64_t x, int64_t y, int length,
                                 const double *values) {
  static const CmRange finite = {.low.f = -DBL_MAX, .high.f = DBL_MAX};
  CmValidity validity;
  if (!work->routines->all_finite(values, length) &&
      cm_validity_find(&validity, work->routines, CM_FLOAT64, values, length, &finite))
    report(work, x, y, &validity);
}

static const double *corrected(const Work *work, int64_t x, int64_t y, int length,
                               double rooms[2][RUN]) {
  const CmRoutines *routines = work->routines;
  const CmMapJob *job = &work->job;
  double *room = rooms[0], *other = rooms[1];
  const double *values = cm_row_doubles(routines, &job->from, x, y, length, room);
  if (job->dark.data) {
    routines->subtract(values, cm_row_doubles(routines, &job->dark, x, y, length, other), length,
                       room);
    values = room;
  }
  if (job->gain.data) {
    routines->multiply(values, cm_row_doubles(routines, &job->gain, x, y, length, other), length,
                       room);
    values = room;
  }
  return values;
}

/* Those after the corrections. */
static const double *apply_steps(const Work *work, int64_t x, int64_t y, int length,
                                 const double *values, double rooms[2][RUN]) {
  const CmRoutines *routines = work->routines;
  const CmMapJob *job = &work->job;
  double *room = rooms[0], *other = rooms[1];
  if (job->has_scale || job->has_offset) {
    routines->scale_offset(values, job->scale, job->offset, length, room);
    values = room;
  }
  if (job->modulus_kind != CM_MODULUS_NONE) {
    routines->modulo(values, job->modulus, length, other);
    values = other;
  }
  if (work->report && !cm_map_is_whole(job))
    report_unless_finite(work, x, y, length, values);
  if (work->clamped) {
    routines->clamp(values, job->min, job->max, length, room);
    values = room;
  }
  return values;
}

/* Whatever is too large for a double to hold saturates a narrow integer, or overflows float16. */
static void store_integers(const Work *work, CmType type, const CmValue *values, int length,
                           void *cells) {
  CmType to = work->job.to.type;
  if (to == CM_FLOAT32) {
    for (int i = 0; i < length; i++)
      ((float *)cells)[i] = type == CM_UINT64 ? (float)values[i].u : (float)values[i].i;
  } else if (to == CM_UINT64 || to == CM_INT64) {
    uint64_t beyond = to == CM_INT64 ? INT64_MAX : 0;
    for (int i = 0; i < length; i++)
      ((uint64_t *)cells)[i] = to == type || values[i].i >= 0 ? values[i].u : beyond;
  } else {
    double numbers[RUN];
    work->routines->types[type].to_doubles(values, length, numbers);
    work->routines->types[to].from_doubles(numbers, length, cells);
  }
}

/* Returns the type of the values: uint64 or int64. */
static CmType load_integers(const Work *work, int64_t x, int64_t y, int length, CmValue *values) {
  const CmMapJob *job = &work->job;
  if (cm_type_size(job->from.type) == sizeof *values) {
    work->routines->gather(&job->from, x, y, length, values);
  } else {
    for (int i = 0; i < length; i++)
      values[i] = cm_view_get(&job->from, x + i, y);
  }
  bool is_signed = job->from.type != CM_UINT64;
  if (job->modulus_kind != CM_MODULUS_WHOLE)
    return is_signed ? CM_INT64 : CM_UINT64;
  uint64_t modulus = job->whole_modulus, reciprocal = cm_whole_reciprocal(modulus);
  for (int i = 0; i < length; i++) {
    values[i].u = is_signed ? cm_mod_signed(values[i].i, modulus, reciprocal)
                            : cm_mod_unsigned(values[i].u, modulus, reciprocal);
  }
  return CM_UINT64;
}

static void map_integers(const Work *work, int64_t x, int64_t y, int length, char *cells) {
  const CmMapJob *job = &work->job;
  CmValue values[RUN];
  CmType type = load_integers(work, x, y, length, values);
  store_integers(work, type, values, length, cells);
  for (int i = 0; work->clamped && i < length; i++, cells += job->to.step) {
    CmInt128 value = type == CM_UINT64 ? (CmInt128)values[i].u : (CmInt128)values[i].i;
    if (value < work->bounds.first || value > work->bounds.last) {
      work->routines->types[job->to.type].from_doubles(
          value < work->bounds.first ? &job->min : &job->max, 1, cells);
    }
  }
}

/* Returns the run's results, which are at `cells` unless they lie ready elsewhere. */
static const void *map_run(const Work *work, int64_t x, int64_t y, int length, void *cells,
                           double rooms[2][RUN]) {
  const CmMapJob *job = &work->job;
  if (work->route == COPIED)
    return cm_row_cells(work->routines, &job->from, x, y, length, rooms[0]);
  if (work->route == AS_INTEGERS) {
    map_integers(work, x, y, length, cells);
    return cells;
  }
  const CmRoutines *routines = work->routines;
  const CmQuantizing *steps = &work->quantizing;
  bool from_floats = steps->size && job->from.type == CM_FLOAT32 && !job->dark.data &&
                     !job->gain.data && job->from.data != job->to.data;
  if (from_floats &&
      routines->quantize(steps, CM_FLOAT32,
                         cm_row_cells(routines, &job->from, x, y, length, rooms[0]), length, cells))
    return cells;
  const double *values = corrected(work, x, y, length, rooms);
  if (steps->size && !from_floats && routines->quantize(steps, CM_FLOAT64, values, length, cells))
    return cells;
  values = apply_steps(work, x, y, length, values, rooms);
  if (job->to.type == CM_FLOAT64)
    return values;
  routines->types[job->to.type].from_doubles(values, length, cells);
  return cells;
}

static inline __attribute__((always_inline)) void fetch_ahead(const CmView *view, int64_t x,
                                                              int64_t y, int length) {
  if (view->data)
    cm_fetch(cm_row_address(view, cm_min(x + CELLS_AHEAD, view->width - 1), y),
             length * view->step);
}

static bool find_outside(const Work *work, int64_t x, int64_t y, int length, double *room,
                         CmValidity *validity) {
  const CmView *from = &work->job.from;
  bool half = from->type == CM_FLOAT16;
  const void *cells = half ? cm_row_doubles(work->routines, from, x, y, length, room)
                           : cm_row_cells(work->routines, from, x, y, length, room);
  return cm_validity_find(validity, work->routines, half ? CM_FLOAT64 : from->type, cells, length,
                          &work->job.valid);
}

static void write_run(const Work *work, int64_t x, int64_t y, int length) {
  const CmView *to = &work->job.to;
  _Alignas(64) double rooms[2][RUN], cells[RUN];
  void *target = cm_row_address(to, x, y);
  fetch_ahead(&work->job.from, x, y, length);
  fetch_ahead(&work->job.dark, x, y, length);
  fetch_ahead(&work->job.gain, x, y, length);
  CmValidity validity;
  bool outside = work->job.has_valid && find_outside(work, x, y, length, rooms[0], &validity);
  void *room = work->streamed || to->swapped ? cells : target;
  const void *results = map_run(work, x, y, length, room, rooms);
  if (outside) {
    results = memmove(room, results, (size_t)length * (size_t)to->step);
    cm_validity_erase(&validity, work->routines, to->type, room);
    if (work->report)
      report(work, x, y, &validity);
  }
  if (to->swapped) {
    CmView native = cm_view_packed((void *)results, CM_UINT16, length, 1);
    native.swapped = true;
    work->routines->gather(&native, 0, 0, length, rooms[1]);
    results = rooms[1];
  }
  if (work->streamed)
    work->routines->stream(target, results, (size_t)length * (size_t)to->step);
  else if (results != target)
    memcpy(target, results, (size_t)length * (size_t)to->step);
}

static void map_piece(void *data, int64_t piece, int thread) {
  const Work *work = data;
  const CmView *to = &work->job.to;
  int64_t end = cm_min((piece + 1) * PIECE_CELLS, to->width * to->height);
  int64_t x = piece * PIECE_CELLS % to->width, y = piece * PIECE_CELLS / to->width;
  for (int64_t cell = piece * PIECE_CELLS; cell < end;) {
    /* Runs end with the output's cache lines, which can then be streamed whole. */
    int64_t into_line = (int64_t)((uintptr_t)cm_row_address(to, x, y) % CM_CACHE_LINE) / to->step;
    int64_t length = cm_min(cm_min(RUN - into_line, to->width - x), end - cell);
    write_run(work, x, y, (int)length);
    cell += length;
    x += length;
    if (x == to->width) {
      x = 0;
      y++;
    }
  }
  if (work->streamed)
    work->routines->end_streaming();
}

/* Doubles give the same for integers that they hold, and a modulus that they hold. */
static Route choose_route(const CmMapJob *job, bool clamped) {
  if (!cm_map_is_whole(job) || cm_type_size(job->from.type) < 8) {
    bool stepped = job->dark.data || job->gain.data || job->has_scale || job->has_offset ||
                   job->modulus_kind != CM_MODULUS_NONE;
    if (!stepped && !clamped && job->from.type == job->to.type)
      return COPIED;
    if (job->modulus_kind != CM_MODULUS_WHOLE || job->whole_modulus <= UINT64_C(1) << 53)
      return AS_DOUBLES;
  }
  return AS_INTEGERS;
}

/* Rounding keeps the order of values, so the clamp can follow it. */
static CmQuantizing quantizing_of(const CmMapJob *job) {
  if (job->modulus_kind != CM_MODULUS_NONE || (job->to.type > CM_INT16 && job->to.type != CM_INT32))
    return (CmQuantizing){0};
  int64_t least = cm_type_least(job->to.type).i;
  uint64_t greatest = cm_type_greatest(job->to.type).u;
  return (CmQuantizing){job->scale, job->offset,
                        (int32_t)cm_round_saturated(job->min, least, greatest),
                        (int32_t)cm_round_saturated(job->max, least, greatest), job->to.step};
}

/* Frames without padding are one long row, so narrow ones get full runs too. */
static void join_rows(CmMapJob *job) {
  CmView *views[] = {&job->from, &job->to, &job->dark, &job->gain};
  for (int i = 0; i < 4; i++) {
    if (views[i]->data && views[i]->stride != views[i]->width * views[i]->step)
      return;
  }
  for (int i = 0; i < 4; i++) {
    views[i]->width *= views[i]->height;
    views[i]->height = 1;
  }
}

bool cm_cpu_map(const CmExecutor *executor, CmMapJob *job) {
  int64_t cells = job->to.width * job->to.height;
  Work work = {.routines = executor->routines,
               .job = *job,
               .bounds = cm_whole_bounds(job),
               .clamped = job->min > -INFINITY || job->max < INFINITY,
               .streamed =
                   job->to.data != job->from.data && cm_worth_streaming(cells * job->to.step)};
  CmInvalidReport invalid = {.width = job->to.width,
                             .stride = cm_map_bitmap_stride(job),
                             .height = job->to.height,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
  if (cm_map_may_report(job)) {
    invalid.bits =
        cm_scratch(executor, CM_SCRATCH_RESULTS, (size_t)(invalid.stride * invalid.height));
    if (!invalid.bits)
      return false;
    work.report = &invalid;
  }
  work.route = choose_route(job, work.clamped);
  if (job->modulus_kind == CM_MODULUS_WHOLE)
    work.job.modulus = (double)job->whole_modulus;
  /* Times 1, and plus -0, change no value. */
  work.job.scale = job->has_scale ? job->scale : 1;
  work.job.offset = job->has_offset ? job->offset : -0.0;
  work.quantizing = quantizing_of(&work.job);
  join_rows(&work.job);
  cm_parallel_for(executor, cells * (int64_t)sizeof(double), cm_divide_up(cells, PIECE_CELLS),
                  map_piece, &work);
  if (job->mask.data)
    cm_map_apply_mask(executor, job);
  job->invalid = invalid.begun ? invalid.bits : NULL;
  return true;
}

/* Each run of cells takes all its steps while it is in the first cache. */
#include <math.h>
#include <string.h>

#include "cpu/operations.h"
#include "cpu/row.h"

enum { RUN = 256, PIECE_CELLS = 1 << 16, CACHE_LINE = 64, PREFETCH_BYTES = 4096 };

typedef enum { COPIED, AS_DOUBLES, AS_INTEGERS } Route;

typedef struct {
  const CmRoutines *routines;
  CmMapJob job;
  Route route;
  bool clamped, streamed;
  CmRange above_min, below_max; /* AS_INTEGERS: of uint64 or int64, whichever holds the values */
} Work;

static const double *apply_steps(const Work *work, int64_t x, int64_t y, int length,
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
  if (job->has_scale || job->has_offset) { /* times 1, and plus -0, change no value */
    routines->scale_offset(values, job->has_scale ? job->scale : 1,
                           job->has_offset ? job->offset : -0.0, length, room);
    values = room;
  }
  if (job->modulus_kind != CM_MODULUS_NONE) {
    routines->modulo(values, job->modulus, length, other);
    values = other;
  }
  if (work->clamped) {
    routines->clamp(values, job->min, job->max, length, room);
    values = room;
  }
  return values;
}

static uint64_t whole_remainder(CmType type, CmValue value, uint64_t modulus) {
  if (type == CM_UINT64 || value.i >= 0)
    return value.u % modulus;
  return modulus - 1 - ~value.u % modulus;
}

/* The type that holds an integer cell after the modulus. */
static CmType integer_type(const CmMapJob *job) {
  return job->modulus_kind == CM_MODULUS_WHOLE || job->from.type == CM_UINT64 ? CM_UINT64
                                                                              : CM_INT64;
}

/* Whatever is too large for a double to hold saturates a narrow integer, or overflows float16. */
static void store_integer(const Work *work, CmType type, CmValue value, void *cell) {
  CmType to = work->job.to.type;
  if (to == CM_FLOAT32) {
    *(float *)cell = type == CM_UINT64 ? (float)value.u : (float)value.i;
  } else if (to == CM_UINT64 || to == CM_INT64) {
    *(uint64_t *)cell = to == type || value.i >= 0 ? value.u : to == CM_INT64 ? INT64_MAX : 0;
  } else {
    double number = cm_value_to_double(type, value);
    work->routines->types[to].from_doubles(&number, 1, cell);
  }
}

static void map_integers(const Work *work, int64_t x, int64_t y, int length, char *cells) {
  const CmMapJob *job = &work->job;
  CmType type = integer_type(job);
  for (int i = 0; i < length; i++, cells += cm_type_size(job->to.type)) {
    CmValue value = cm_view_get(&job->from, x + i, y);
    if (job->modulus_kind == CM_MODULUS_WHOLE)
      value.u = whole_remainder(job->from.type, value, job->whole_modulus);
    bool low = work->clamped && !cm_range_holds(type, &work->above_min, value);
    if (low || (work->clamped && !cm_range_holds(type, &work->below_max, value))) {
      double bound = low ? fmin(job->min, job->max) : job->max;
      work->routines->types[job->to.type].from_doubles(&bound, 1, cells);
    } else {
      store_integer(work, type, value, cells);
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
  const double *values = apply_steps(work, x, y, length, rooms);
  if (job->to.type == CM_FLOAT64)
    return values;
  work->routines->types[job->to.type].from_doubles(values, length, cells);
  return cells;
}

static void fetch_ahead(const CmView *view, int64_t x, int64_t y, int length) {
  uintptr_t ahead = (uintptr_t)cm_row_address(view, x, y) + PREFETCH_BYTES;
  for (int offset = 0; view->data && offset < length * view->step; offset += CACHE_LINE)
    __builtin_prefetch((const char *)ahead + offset); // NOLINT(performance-no-int-to-ptr)
}

static void write_run(const Work *work, int64_t x, int64_t y, int length) {
  const CmView *to = &work->job.to;
  _Alignas(64) double rooms[2][RUN], cells[RUN];
  void *target = cm_row_address(to, x, y);
  fetch_ahead(&work->job.from, x, y, length);
  const void *results =
      map_run(work, x, y, length, work->streamed || to->swapped ? cells : target, rooms);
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
    int64_t into_line = (int64_t)((uintptr_t)cm_row_address(to, x, y) % CACHE_LINE) / to->step;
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
  if (job->dark.data || job->gain.data || job->has_scale || job->has_offset ||
      job->modulus_kind == CM_MODULUS_REAL)
    return AS_DOUBLES;
  bool reduced = job->modulus_kind == CM_MODULUS_WHOLE;
  if (!reduced && !clamped && job->from.type == job->to.type)
    return COPIED;
  bool wide = job->from.type == CM_INT64 || job->from.type == CM_UINT64;
  return wide || (reduced && job->whole_modulus > UINT64_C(1) << 53) ? AS_INTEGERS : AS_DOUBLES;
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

bool cm_cpu_map(const CmCrew *crew, const CmMapJob *job) {
  int64_t cells = job->to.width * job->to.height;
  Work work = {.routines = crew->routines,
               .job = *job,
               .clamped = job->min > -INFINITY || job->max < INFINITY,
               .streamed =
                   job->to.data != job->from.data && cm_worth_streaming(cells * job->to.step)};
  work.route = choose_route(job, work.clamped);
  if (job->modulus_kind == CM_MODULUS_WHOLE)
    work.job.modulus = (double)job->whole_modulus;
  if (work.route == AS_INTEGERS) {
    work.above_min = cm_range_new(integer_type(job), job->min, INFINITY);
    work.below_max = cm_range_new(integer_type(job), -INFINITY, job->max);
  }
  join_rows(&work.job);
  cm_crew_run(crew, cells * (int64_t)sizeof(double), cm_divide_up(cells, PIECE_CELLS), map_piece,
              &work);
  return true;
}

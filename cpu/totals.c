#include "cpu/totals.h"

#include <math.h>
#include <string.h>

#include "cpu/row.h"

enum {
  NARROWEST_SWEEP = 96, /* narrower rows are faster joined into batches */
  MERGED_COLUMNS = CM_BATCH / 16,
  MERGE_COST = 8,
  PARTS_AHEAD = 4,
};

/* What one piece found. Its profiles are of its own rows and columns. */
typedef struct {
  CmTotals *totals;
  CmValue *row_sums, *row_counts;
  void *column_sums, *column_counts;
} Part;

typedef struct {
  const CmReduceJob *job;
  const CmSource *source;
  CmAnchor anchor;
  CmRange above;
  bool sums_lines, counts_lines; /* in the parts; a list's profiles take a pass of their own */
  CmTotals *totals;
  const CmProfiles *profiles;
  char *parts;
  size_t part_size;
} Work;

static Part lay_out_part(const Work *work, CmArena *arena) {
  const CmSource *source = work->source;
  int64_t width = source->piece_width, height = source->piece_height;
  Part part = {.totals = cm_arena_take(arena, 1, sizeof(CmTotals))};
  if (work->sums_lines) {
    part.row_sums = cm_arena_take(arena, height, sizeof(CmValue));
    part.column_sums = cm_arena_take(arena, width, (size_t)source->typed->column_size);
  }
  if (work->counts_lines) {
    part.row_counts = cm_arena_take(arena, height, sizeof(CmValue));
    part.column_counts = cm_arena_take(arena, width, sizeof(uint16_t));
  }
  return part;
}

static Part part_of(const Work *work, int64_t piece) {
  return lay_out_part(work, &(CmArena){work->parts + (size_t)piece * work->part_size, 0});
}

static void add_value(CmType type, CmValue *sum, CmValue value) {
  if (cm_type_is_exact(type))
    sum->u += value.u;
  else
    sum->f += value.f;
}

static CmCell first_in_batch(const CmWalk *walk, CmValue value) {
  return cm_walk_cell(walk, (int)cm_max(walk->source->typed->find(&walk->run, value), 0));
}

static void add_sums(const Work *work, const CmSums *sums, CmValue pivot, int64_t count,
                     CmTotals *totals) {
  totals->exact_sum += sums->exact_sum;
  totals->exact_squares += sums->exact_squares;
  totals->sum += sums->sum;
  if (!cm_type_is_exact(work->source->type)) {
    CmSpread spread = cm_spread_new(pivot, count, sums->distances, sums->squares);
    cm_spread_merge(work->source->type, work->anchor.scale, &totals->spread, totals->count, &spread,
                    count);
  }
  totals->count += count;
}

static void add_stats(const Work *work, const CmWalk *walk, CmTotals *totals) {
  const CmRun *run = &walk->run;
  CmType type = work->source->type;
  if (totals->count == 0 || cm_value_less(type, run->min, totals->min)) {
    totals->min = run->min;
    totals->min_at = first_in_batch(walk, run->min);
  }
  if (totals->count == 0 || cm_value_less(type, totals->max, run->max)) {
    totals->max = run->max;
    totals->max_at = first_in_batch(walk, run->max);
  }
  CmSums sums;
  work->source->typed->sums(run, work->anchor.scale, walk->ahead, &sums);
  add_sums(work, &sums, run->min, run->count, totals);
}

static const void *cell_at(const Work *work, const CmRun *run, int64_t index) {
  return (const char *)run->cells + index * cm_type_size(work->source->type);
}

static void add_rows(const CmTypeRoutines *typed, const char *cells, int64_t size, CmArea box,
                     CmValue *rows, void *columns) {
  for (int64_t row = 0; row < box.height; row++)
    rows[row] = typed->profile(cells + row * box.width * size, (int)box.width, columns);
}

static void add_lines(const Work *work, const CmWalk *walk, const Part *part, int64_t row) {
  const CmSource *source = work->source;
  const CmRun *run = &walk->run;
  add_rows(source->typed, run->cells, cm_type_size(source->type), walk->box, part->row_sums + row,
           part->column_sums);
  if (part->row_counts) {
    uint8_t ones[CM_BATCH];
    const void *keep = run->keep ? run->keep : memset(ones, 1, (size_t)run->length);
    add_rows(&source->routines->types[CM_UINT8], keep, 1, walk->box, part->row_counts + row,
             part->column_counts);
  }
}

/* Of cells side by side from `first`. */
static void add_span_moments(const Work *work, const void *cells, int length, CmCell first,
                             CmTotals *totals) {
  CmValue sums[3];
  work->source->typed->moments(cells, length, (double)first.x - work->anchor.x, work->anchor.scale,
                               sums);
  if (cm_type_is_exact(work->source->type)) {
    CmInt128 moments[CM_MOMENT_COUNT] = {
        [CM_W] = sums[0].i, [CM_WX] = sums[1].i, [CM_WXX] = sums[2].i};
    cm_moments_move(moments, first.x, first.y);
    for (int i = 0; i < CM_MOMENT_COUNT; i++)
      totals->exact_moments[i] += moments[i];
    return;
  }
  double y = (double)first.y - work->anchor.y;
  totals->moments[CM_W] += sums[0].f;
  totals->moments[CM_WX] += sums[1].f;
  totals->moments[CM_WXX] += sums[2].f;
  totals->moments[CM_WY] += sums[0].f * y;
  totals->moments[CM_WYY] += sums[0].f * y * y;
  totals->moments[CM_WXY] += sums[1].f * y;
}

static void add_moments(const Work *work, const CmWalk *walk, const CmRun *weights,
                        CmTotals *totals) {
  int width = work->source->region->form == CM_REGION_LIST ? 1 : (int)walk->box.width;
  for (int row = 0; row < weights->length; row += width) {
    for (int i = row; i < row + width; i += CM_MOMENT_RUN) {
      add_span_moments(work, cell_at(work, weights, i), (int)cm_min(CM_MOMENT_RUN, row + width - i),
                       cm_walk_cell(walk, i), totals);
    }
  }
}

/* The first cell with this value, in the rows of an area from `y` on. */
static CmCell first_from_row(const CmSource *source, CmArea area, int64_t y, CmValue value) {
  for (;; y++) {
    CmRun row = {.cells = cm_row_address(source->view, area.x, y), .length = (int)area.width};
    int x = source->typed->find(&row, value);
    if (x >= 0 || y + 1 == area.y + area.height)
      return (CmCell){(int32_t)(area.x + cm_max(x, 0)), (int32_t)y};
  }
}

/* The fast way through a rectangle, on the guess that every cell is valid. Returns the rows that
 * it has done, or -1 where the guess was wrong and has spoiled the part. */
static int64_t sweep_rows(const Work *work, CmArea area, const Part *part) {
  const CmSource *source = work->source;
  const CmView *view = source->view;
  CmTotals *totals = part->totals;
  int64_t rows = area.height / CM_SWEEP_ROWS * CM_SWEEP_ROWS;
  for (int64_t y = area.y; y < area.y + rows; y += CM_SWEEP_ROWS) {
    CmBlock block = {cm_row_address(view, area.x, y),
                     cm_row_address(view, area.x, cm_min(y + CM_SWEEP_ROWS, view->height - 1)),
                     view->stride, (int)area.width};
    CmSweep sweep;
    source->typed->sweep(&block, work->anchor.scale, part->column_sums, &sweep);
    if (!isfinite(sweep.sums.sum) || !cm_range_holds(view->type, source->range, sweep.min) ||
        !cm_range_holds(view->type, source->range, sweep.max))
      return -1;
    if (y == area.y || cm_value_less(view->type, sweep.min, totals->min)) {
      totals->min = sweep.min;
      totals->min_at.y = (int32_t)y;
    }
    if (y == area.y || cm_value_less(view->type, totals->max, sweep.max)) {
      totals->max = sweep.max;
      totals->max_at.y = (int32_t)y;
    }
    add_sums(work, &sweep.sums, cm_view_get(view, area.x, y), CM_SWEEP_ROWS * area.width, totals);
    if (work->sums_lines)
      memcpy(part->row_sums + (y - area.y), sweep.row_sums, sizeof sweep.row_sums);
  }
  if (rows > 0) {
    totals->min_at = first_from_row(source, area, totals->min_at.y, totals->min);
    totals->max_at = first_from_row(source, area, totals->max_at.y, totals->max);
  }
  return rows;
}

static bool can_sweep(const Work *work) {
  const CmSource *source = work->source;
  CmType type = source->view->type;
  return source->region->form == CM_REGION_RECTANGLE && source->region->width >= NARROWEST_SWEEP &&
         cm_view_is_plain(source->view) && (cm_type_is_exact(type) || type >= CM_FLOAT32) &&
         !work->counts_lines && !work->job->has_threshold &&
         !(work->job->metrics & CM_METRIC_MOMENTS);
}

static void measure_piece(void *data, int64_t piece, int thread) {
  const Work *work = data;
  Part part = part_of(work, piece);
  memset(part.totals, 0, work->part_size);
  CmBatchBuffer room;
  CmWalk walk;
  cm_walk_begin(&walk, work->source, piece);
  int64_t top = walk.rest.y, swept = can_sweep(work) ? sweep_rows(work, walk.rest, &part) : 0;
  if (swept < 0)
    memset(part.totals, 0, work->part_size);
  walk.rest.y += cm_max(swept, 0);
  walk.rest.height -= cm_max(swept, 0);
  while (cm_walk_next(&walk)) {
    add_stats(work, &walk, part.totals);
    if (part.row_sums)
      add_lines(work, &walk, &part, walk.box.y - top);
    CmRun weights = walk.run;
    if (work->job->has_threshold) {
      work->source->typed->filter(&weights, &work->above, room.cells, room.keep);
      part.totals->count_above += weights.count;
    }
    if ((work->job->metrics & CM_METRIC_MOMENTS) && weights.count > 0)
      add_moments(work, &walk, &weights, part.totals);
  }
}

static bool comes_before(CmCell a, CmCell b) {
  return a.y < b.y || (a.y == b.y && a.x < b.x);
}

static void merge_totals(CmType type, double scale, CmTotals *a, const CmTotals *b) {
  if (a->count == 0 || b->count == 0) {
    *a = *(a->count ? a : b);
    return;
  }
  if (cm_value_less(type, b->min, a->min) ||
      (!cm_value_less(type, a->min, b->min) && comes_before(b->min_at, a->min_at))) {
    a->min = b->min;
    a->min_at = b->min_at;
  }
  if (cm_value_less(type, a->max, b->max) ||
      (!cm_value_less(type, b->max, a->max) && comes_before(b->max_at, a->max_at))) {
    a->max = b->max;
    a->max_at = b->max_at;
  }
  if (!cm_type_is_exact(type))
    cm_spread_merge(type, scale, &a->spread, a->count, &b->spread, b->count);
  a->count += b->count;
  a->count_above += b->count_above;
  a->exact_sum += b->exact_sum;
  a->exact_squares += b->exact_squares;
  a->sum += b->sum;
  for (int i = 0; i < CM_MOMENT_COUNT; i++) {
    a->exact_moments[i] += b->exact_moments[i];
    a->moments[i] += b->moments[i];
  }
}

static void merge_rows(const Work *work, int64_t piece) {
  Part part = part_of(work, piece);
  CmArea area = cm_source_piece(work->source, piece);
  for (int64_t row = 0, y = area.y - work->source->region->y; row < area.height; row++, y++) {
    add_value(work->source->type, &work->profiles->row_sums[y], part.row_sums[row]);
    if (work->counts_lines)
      work->profiles->row_counts[y] += part.row_counts[row].i;
  }
}

static void merge_pieces(const Work *work) {
  const CmSource *source = work->source;
  for (int64_t piece = 0; piece < source->pieces; piece++) {
    if (piece + PARTS_AHEAD < source->pieces) {
      cm_fetch(
          part_of(work, piece + PARTS_AHEAD).totals,
          (int64_t)(sizeof(CmTotals) + work->sums_lines * source->piece_height * sizeof(CmValue)));
    }
    merge_totals(source->type, work->anchor.scale, work->totals, part_of(work, piece).totals);
    if (work->sums_lines)
      merge_rows(work, piece);
  }
}

/* Some columns of the pieces that lie one above the other, from the top down. They are summed
 * aside, so that the threads write beside each other only once. */
static void merge_columns(const Work *work, int64_t run) {
  const CmSource *source = work->source;
  int64_t x = run * MERGED_COLUMNS, inside = x % source->piece_width;
  int64_t size = source->typed->column_size, across = source->pieces_across;
  int length = (int)cm_min(MERGED_COLUMNS, source->region->width - x);
  CmValue sums[MERGED_COLUMNS], counts[MERGED_COLUMNS];
  memset(sums, 0, length * sizeof *sums);
  memset(counts, 0, length * sizeof *counts);
  for (int64_t piece = x / source->piece_width; piece < source->pieces; piece += across) {
    int64_t ahead = piece + PARTS_AHEAD * across;
    if (ahead < source->pieces)
      cm_fetch((char *)part_of(work, ahead).column_sums + inside * size, length * size);
    Part part = part_of(work, piece);
    source->typed->add_columns((char *)part.column_sums + inside * size, length, sums);
    if (work->counts_lines) {
      source->routines->types[CM_UINT8].add_columns((uint16_t *)part.column_counts + inside, length,
                                                    counts);
    }
  }
  memcpy(work->profiles->column_sums + x, sums, length * sizeof *sums);
  if (work->counts_lines)
    memcpy(work->profiles->column_counts + x, counts, length * sizeof *counts);
}

/* The parts lie in other threads' caches, which are slow to read. */
static void merge_parts(void *data, int64_t task, int thread) {
  if (task == 0)
    merge_pieces(data);
  else
    merge_columns(data, task - 1);
}

static void profile_list(const CmSource *source, const CmProfiles *profiles) {
  const CmRegion *region = source->region;
  for (int64_t i = 0; i < region->n_cells; i++) {
    CmCell cell = source->store->cells[region->first + i];
    CmValue value = cm_view_get(source->view, cell.x, cell.y);
    if (!cm_range_holds(source->type, source->range, value))
      continue;
    if (!cm_type_is_exact(source->type))
      value.f = cm_value_to_double(source->type, value);
    add_value(source->type, &profiles->row_sums[cell.y - region->y], value);
    add_value(source->type, &profiles->column_sums[cell.x - region->x], value);
    if (profiles->row_counts) {
      profiles->row_counts[cell.y - region->y]++;
      profiles->column_counts[cell.x - region->x]++;
    }
  }
}

bool cm_region_totals(const CmExecutor *executor, const CmReduceJob *job, const CmSource *source,
                      CmAnchor anchor, CmTotals *totals, const CmProfiles *profiles) {
  bool listed = source->region->form == CM_REGION_LIST;
  Work work = {.job = job,
               .source = source,
               .anchor = anchor,
               .sums_lines = profiles->row_sums && !listed,
               .counts_lines = profiles->row_counts && !listed,
               .totals = totals,
               .profiles = profiles};
  if (job->has_threshold)
    work.above = cm_range_new(source->type, job->threshold, INFINITY);
  *totals = (CmTotals){0};
  CmArena arena = {0};
  lay_out_part(&work, &arena);
  work.part_size = arena.size;
  work.parts = cm_scratch(executor, CM_SCRATCH_PARTS, work.part_size * (size_t)source->pieces);
  if (!work.parts)
    return false;
  cm_parallel_for(executor, cm_region_bytes(source->region, source->type), source->pieces,
                  measure_piece, &work);
  int64_t runs = work.sums_lines ? cm_divide_up(source->region->width, MERGED_COLUMNS) : 0;
  cm_parallel_for(executor, MERGE_COST * (int64_t)work.part_size * source->pieces, 1 + runs,
                  merge_parts, &work);
  if (totals->count > 0 && cm_type_is_float(source->type)) { /* the cell decides a zero's sign */
    totals->min = cm_view_get(source->view, totals->min_at.x, totals->min_at.y);
    totals->max = cm_view_get(source->view, totals->max_at.x, totals->max_at.y);
  }
  if (listed && profiles->row_sums)
    profile_list(source, profiles);
  return true;
}

#include "cpu/walk.h"

#include <string.h>

#include "cpu/row.h"

enum {
  PIECE_CELLS = 1 << 18,
  REFINED_PIECE_CELLS = 1 << 14,
  ROWS_AHEAD = 4,
  LIST_PIECE_CELLS = 1 << 15,

  LONG_ROW = 1024,    /* a row of this many cells is a batch by itself */
  REGION_BYTES = 4096 /* what a region costs before its first cell */
};

static void cut_into_rows(CmSource *source, int64_t rows) {
  source->piece_height = cm_min(rows, source->region->height);
  source->pieces =
      source->pieces_across * cm_divide_up(source->region->height, source->piece_height);
}

CmSource cm_source_new(const CmRoutines *routines, const CmView *view, const CmRange *range,
                       const CmRegionSet *regions, int64_t index) {
  const CmRegion *region = &regions->regions[index];
  CmType type = view->type == CM_FLOAT16 ? CM_FLOAT32 : view->type;
  CmSource source = {.routines = routines,
                     .view = view,
                     .range = range,
                     .region = region,
                     .store = regions->store,
                     .type = type,
                     .typed = &routines->types[type]};
  if (region->form == CM_REGION_LIST) {
    source.piece_width = LIST_PIECE_CELLS;
    source.piece_height = 1;
    source.pieces = source.pieces_across = cm_divide_up(region->n_cells, LIST_PIECE_CELLS);
    return source;
  }
  source.piece_width = cm_min(region->width, CM_BATCH);
  int64_t rows = PIECE_CELLS / source.piece_width / CM_SWEEP_ROWS * CM_SWEEP_ROWS;
  source.pieces_across = cm_divide_up(region->width, source.piece_width);
  cut_into_rows(&source, cm_min(rows, CM_COLUMN_ROWS));
  return source;
}

CmSource cm_source_refined(const CmSource *source) {
  CmSource refined = *source;
  if (source->region->form != CM_REGION_LIST)
    cut_into_rows(&refined, REFINED_PIECE_CELLS / source->piece_width);
  return refined;
}

CmArea cm_source_piece(const CmSource *source, int64_t piece) {
  const CmRegion *region = source->region;
  int64_t x = piece % source->pieces_across * source->piece_width;
  int64_t y = piece / source->pieces_across * source->piece_height;
  if (region->form == CM_REGION_LIST)
    return (CmArea){region->first + x, 0, cm_min(source->piece_width, region->n_cells - x), 1};
  return (CmArea){region->x + x, region->y + y, cm_min(source->piece_width, region->width - x),
                  cm_min(source->piece_height, region->height - y)};
}

int64_t cm_region_bytes(const CmRegion *region, CmType type) {
  if (region->form == CM_REGION_LIST)
    return REGION_BYTES + region->n_cells * 32;
  return REGION_BYTES + (int64_t)region->width * region->height * cm_type_size(type);
}

void cm_walk_begin(CmWalk *walk, const CmSource *source, int64_t piece) {
  walk->source = source;
  walk->rest = cm_source_piece(source, piece);
  walk->filtered = false;
}

static const void *read_list(CmWalk *walk, char *room) {
  const CmSource *source = walk->source;
  CmArea *rest = &walk->rest;
  walk->box = (CmArea){rest->x, 0, cm_min(rest->width, CM_BATCH), 1};
  rest->x += walk->box.width;
  rest->width -= walk->box.width;
  const CmCell *cells = source->store->cells + walk->box.x;
  int64_t size = cm_type_size(source->view->type);
  for (int i = 0, length; i < walk->box.width; i += length) {
    for (length = 1; i + length < walk->box.width; length++) {
      if (cells[i + length].y != cells[i].y || cells[i + length].x - cells[i].x != length)
        break;
    }
    source->routines->gather(source->view, cells[i].x, cells[i].y, length, room + i * size);
  }
  return room;
}

static const void *read_rows(CmWalk *walk, char *room) {
  const CmView *view = walk->source->view;
  CmArea *rest = &walk->rest, *box = &walk->box;
  *box = *rest;
  box->height = rest->width >= LONG_ROW ? 1 : cm_min(rest->height, CM_BATCH / rest->width);
  rest->y += box->height;
  rest->height -= box->height;
  int64_t row_bytes = box->width * cm_type_size(view->type);
  if (cm_view_is_plain(view) && (box->height == 1 || view->stride == row_bytes)) {
    const char *cells = cm_row_address(view, box->x, box->y);
    if (box->y + 2 * box->height <= view->height)
      walk->ahead = cells + box->height * view->stride;
    return cells;
  }
  for (int64_t row = 0; row < box->height; row++) {
    if (box->y + row + ROWS_AHEAD < view->height)
      cm_fetch(cm_row_address(view, box->x, box->y + row + ROWS_AHEAD), box->width * view->step);
    walk->source->routines->gather(view, box->x, box->y + row, (int)box->width,
                                   room + row * row_bytes);
  }
  return room;
}

static const uint8_t *read_bitmap(CmWalk *walk) {
  const CmSource *source = walk->source;
  const CmArea *box = &walk->box;
  uint8_t flags[CM_BATCH + 32];
  int64_t skipped = box->x & 15;
  for (int64_t row = 0; row < box->height; row++) {
    int64_t word = cm_region_word(source->region, box->x, box->y + row);
    source->routines->spread_bits(source->store->words + word,
                                  (int)cm_divide_up(skipped + box->width, 16), flags);
    memcpy(walk->gathered.keep + row * box->width, flags + skipped, (size_t)box->width);
  }
  return walk->gathered.keep;
}

static void read_batch(CmWalk *walk) {
  const CmSource *source = walk->source;
  bool halves = source->view->type == CM_FLOAT16;
  char *room = (char *)(halves ? walk->kept.cells : walk->gathered.cells);
  walk->ahead = room;
  const void *cells =
      source->region->form == CM_REGION_LIST ? read_list(walk, room) : read_rows(walk, room);
  int length = (int)(walk->box.width * walk->box.height);
  if (halves) {
    source->routines->halves_to_floats(cells, length, (float *)walk->gathered.cells);
    cells = walk->ahead = walk->gathered.cells;
  }
  walk->run = (CmRun){.cells = cells, .length = length, .count = length};
  if (source->region->form == CM_REGION_BITMAP)
    walk->run.keep = read_bitmap(walk);
}

/* Most frames have no invalid cell, which the extremes show at no cost. After a batch that had
 * one, the next is filtered at once. */
static void leave_out_invalid(CmWalk *walk) {
  const CmSource *source = walk->source;
  CmRun *run = &walk->run;
  if (!run->keep && !walk->filtered) {
    source->typed->extremes(run);
    if (cm_range_holds(source->type, source->range, run->min) &&
        cm_range_holds(source->type, source->range, run->max))
      return;
  }
  source->typed->filter(run, source->range, walk->kept.cells, walk->kept.keep);
  walk->filtered = run->count < run->length;
}

bool cm_walk_next(CmWalk *walk) {
  while (walk->rest.width > 0 && walk->rest.height > 0) {
    read_batch(walk);
    leave_out_invalid(walk);
    if (walk->run.count > 0)
      return true;
  }
  return false;
}

CmCell cm_walk_cell(const CmWalk *walk, int index) {
  const CmArea *box = &walk->box;
  if (walk->source->region->form == CM_REGION_LIST)
    return walk->source->store->cells[box->x + index];
  return (CmCell){(int32_t)(box->x + index % box->width), (int32_t)(box->y + index / box->width)};
}

void cm_source_read_doubles(const CmSource *source, CmArea area, double blank, double *values) {
  CmWalk walk;
  walk.source = source;
  walk.filtered = false;
  for (walk.rest = area; walk.rest.height > 0; values += walk.run.length) {
    read_batch(&walk);
    if (!source->range->everything)
      leave_out_invalid(&walk);
    source->typed->to_doubles(walk.run.cells, walk.run.length, values);
    for (int i = 0; walk.run.keep && i < walk.run.length; i++)
      values[i] = walk.run.keep[i] ? values[i] : blank;
  }
}

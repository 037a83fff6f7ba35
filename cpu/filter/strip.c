#include "cpu/filter/strip.h"

#include <string.h>

#include "cpu/row.h"

enum { WORD = 64, LEAST_ROWS = 64, ROWS_AHEAD = 2 };

/* Returns whether any cell is invalid, and only then sets the flags. */
static bool find_invalid(const CmStrip *strip, const void *cells, int64_t x, int64_t y, int length,
                         uint8_t *flags) {
  const CmFilterJob *job = strip->plan->job;
  if (job->valid.everything && !job->mask.data)
    return false;
  uint64_t bits[CM_LONGEST_LINE / WORD], any = 0;
  if (!job->valid.everything) {
    CmType type = job->from.type == CM_FLOAT16 ? CM_FLOAT32 : job->from.type;
    strip->routines->mark_range(type, cells, length, &job->valid, bits);
  }
  uint8_t masked[CM_LONGEST_LINE / 8 + 2 * sizeof(uint64_t)] = {0};
  if (job->mask.data)
    memcpy(masked, cm_row_address(&job->mask, x / 8, y), (size_t)(x % 8 + length + 7) / 8);
  int words = (int)cm_divide_up(length, WORD);
  for (int64_t i = 0; i < words; i++) {
    CmUint128 both;
    memcpy(&both, masked + 8 * i, sizeof both);
    bits[i] = (job->valid.everything ? 0 : ~bits[i]) | (uint64_t)(both >> x % 8);
    any |= bits[i] << cm_max(WORD * (i + 1) - length, 0);
  }
  if (any) {
    uint16_t quarters[CM_LONGEST_LINE / 16];
    memcpy(quarters, bits, (size_t)words * sizeof *bits);
    strip->routines->spread_bits(quarters, 4 * words, flags);
  }
  return any != 0;
}

static const void *stored_cells(const CmStrip *strip, int64_t x, int64_t y, int length,
                                void *room) {
  return cm_row_cells(strip->routines, &strip->plan->job->from, x, y, length, room);
}

const void *cm_strip_cells(const CmStrip *strip, int64_t x, int64_t y, int length, void *room,
                           CmLine *line) {
  const CmView *from = &strip->plan->job->from;
  const void *cells = room;
  if (from->type == CM_FLOAT16) {
    uint16_t halves[CM_LONGEST_LINE];
    strip->routines->halves_to_floats(stored_cells(strip, x, y, length, halves), length, room);
  } else {
    cells = stored_cells(strip, x, y, length, room);
  }
  if (y + ROWS_AHEAD < from->height)
    cm_fetch(cm_row_address(from, x, y + ROWS_AHEAD), (int64_t)length * from->step);
  line->has_invalid = find_invalid(strip, cells, x, y, length, line->flags);
  return cells;
}

static void read_inside(const CmStrip *strip, int64_t x, int64_t y, int length, CmLine *part) {
  const CmStripPlan *plan = strip->plan;
  const CmRoutines *routines = strip->routines;
  CmValue room[CM_LONGEST_LINE];
  const void *cells = cm_strip_cells(strip, x, y, length, room, part);
  bool half = plan->job->from.type == CM_FLOAT16;
  CmType type = half ? CM_FLOAT32 : plan->job->from.type;
  if (plan->kind == CM_LINE_FLOATS) {
    routines->filters->to_floats(type, cells, length, part->cells);
  } else if (plan->kind == CM_LINE_DOUBLES) {
    routines->types[type].to_doubles(cells, length, part->cells);
  } else if (!plan->order.sign) {
    memcpy(part->cells, cells, (size_t)length * (size_t)strip->cell_size);
  } else {
    routines->filters->keys[__builtin_ctz(strip->cell_size)].to_keys(
        &plan->order, half ? stored_cells(strip, x, y, length, room) : cells, length, part->cells);
  }
}

/* The cells that a margin mirrors are always among those that have been read. */
static void fill_margin(const CmStrip *strip, int64_t first, int64_t begin, int64_t end,
                        const CmLine *line) {
  char *cells = line->cells;
  for (int64_t x = begin; x < end; x++) {
    int64_t to = x - first, from = cm_mirrored(x, strip->plan->job->from.width) - first;
    memcpy(cells + to * strip->cell_size, cells + from * strip->cell_size,
           (size_t)strip->cell_size);
    line->flags[to] = line->flags[from];
  }
}

void cm_strip_read(const CmStrip *strip, int64_t y, CmLine *line) {
  const CmView *from = &strip->plan->job->from;
  int64_t first = strip->x - strip->plan->width / 2, last = first + strip->line_length;
  int64_t begin = cm_max(first, 0), end = cm_min(last, from->width);
  CmLine part = {(char *)line->cells + (begin - first) * strip->cell_size,
                 line->flags + (begin - first), false};
  read_inside(strip, begin, cm_mirrored(y, from->height), (int)(end - begin), &part);
  line->has_invalid = part.has_invalid;
  fill_margin(strip, first, first, begin, line);
  fill_margin(strip, first, end, last, line);
}

CmLine *cm_strip_turn(const CmStrip *strip) {
  int newest = strip->plan->height - 1;
  CmLine *oldest = strip->ring[0];
  memmove(strip->ring, strip->ring + 1, (size_t)newest * sizeof(CmLine *));
  return strip->ring[newest] = oldest;
}

static bool is_streamed(const CmView *to) {
  return cm_worth_streaming(to->width * to->height * to->step);
}

void cm_strip_write(const CmStrip *strip, int64_t y, void *results) {
  const CmView *to = &strip->plan->job->to;
  uint16_t *words = results;
  for (int i = 0; to->swapped && i < strip->length; i++)
    words[i] = __builtin_bswap16(words[i]);
  size_t bytes = (size_t)strip->length * (size_t)to->step;
  if (is_streamed(to))
    strip->routines->stream(cm_row_address(to, strip->x, y), results, bytes);
  else
    memcpy(cm_row_address(to, strip->x, y), results, bytes);
}

typedef struct {
  CmStrip first; /* without its memory */
  int64_t across, rows;
  char *memory;
  size_t thread_bytes;
} Cutting;

static void lay_out(CmStrip *strip, CmArena *arena) {
  const CmStripPlan *plan = strip->plan;
  int count = plan->height + plan->spare_lines;
  int64_t cells = strip->line_length + 2 * CM_FILTER_BLOCK;
  strip->lines = cm_arena_take(arena, count, sizeof(CmLine));
  strip->ring = cm_arena_take(arena, plan->height, sizeof(CmLine *));
  strip->addresses = cm_arena_take(
      arena, plan->job->kernel.data ? plan->width * plan->height : plan->width, sizeof(void *));
  for (int i = 0; i < count; i++) {
    CmLine line = {.cells = cm_arena_take(arena, cells, (size_t)strip->cell_size)};
    line.flags = cm_arena_take(arena, cells, 1);
    if (!arena->block)
      continue;
    strip->lines[i] = line;
    if (i < plan->height)
      strip->ring[i] = &strip->lines[i];
    /* What lies past a line is computed with too, and a denormal there would be slow. */
    memset((char *)line.cells + (int64_t)strip->length * strip->cell_size, 0,
           (size_t)((cells - strip->length) * strip->cell_size));
  }
}

static void make_strip(void *data, int64_t piece, int thread) {
  const Cutting *cutting = data;
  CmStrip strip = cutting->first;
  const CmView *to = &strip.plan->job->to;
  strip.x = piece % cutting->across * strip.length;
  strip.top = piece / cutting->across * cutting->rows;
  strip.bottom = cm_min(strip.top + cutting->rows, to->height);
  int shortfall = (int)cm_max(strip.x + strip.length - to->width, 0);
  strip.length -= shortfall;
  strip.line_length -= shortfall;
  lay_out(&strip, &(CmArena){cutting->memory + (size_t)thread * cutting->thread_bytes, 0});
  strip.plan->make(&strip);
  if (is_streamed(to))
    strip.routines->end_streaming();
}

bool cm_strips_run(const CmExecutor *executor, const CmStripPlan *plan) {
  const CmView *from = &plan->job->from, *to = &plan->job->to;
  int longest = plan->height > CM_MAX_MEDIAN ? 512 : plan->height > 1 ? 1024 : 2048;
  CmStrip first = {.routines = executor->routines,
                   .plan = plan,
                   .length = (int)cm_min(longest, to->width),
                   .cell_size = plan->kind == CM_LINE_KEYS     ? to->step
                                : plan->kind == CM_LINE_FLOATS ? (int)sizeof(float)
                                                               : (int)sizeof(double)};
  first.line_length = first.length + plan->width - 1;
  Cutting cutting = {.first = first,
                     .across = cm_divide_up(to->width, longest),
                     .rows = cm_max(LEAST_ROWS, INT64_C(8) * plan->height)};
  CmArena arena = {0};
  lay_out(&first, &arena);
  cutting.thread_bytes = arena.size;
  cutting.memory = cm_scratch(executor, CM_SCRATCH_PARTS, arena.size * (size_t)executor->threads);
  if (!cutting.memory)
    return false;
  cm_parallel_for(executor, from->width * from->height * (int64_t)sizeof(float) * plan->height,
                  cutting.across * cm_divide_up(to->height, cutting.rows), make_strip, &cutting);
  return true;
}

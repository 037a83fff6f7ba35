/* Mirrors are negative strides wherever they can be, so few inner loops serve all directions. */
#include <string.h>

#include "cpu/operations.h"

enum {
  TILE_STRIPS = 4,
  BAND_BYTES = 512, /* the most of each output row */
  /* In columns, and a whole number of tiles for any size of cell. */
  NARROWEST_PIECE = TILE_STRIPS * CM_CACHE_LINE,
  WIDEST_PIECE = 2048,
  PIECES_PER_HELPER = 8,
  HELD_SIDE = 128,
  HELD_BYTES = HELD_SIDE * HELD_SIDE * 2,
  ROWS_AHEAD = 8,
  ROW_RUN = 512,
  PIECE_BYTES = 1 << 18,
};

typedef struct {
  const CmRoutines *routines;
  CmPlane from, to;
  bool mirror_x, mirror_y, streamed;
  CmLumaPair luma_pair;
  int64_t piece_rows, piece_columns;
  int64_t overlap; /* rows that a band reads of the next */
} Work;

static char *cell_at(const CmPlane *plane, int64_t x, int64_t y) {
  return (char *)plane->data + y * plane->stride + x * plane->cell_size;
}

static int64_t bytes_of(const CmPlane *plane) {
  return plane->width * plane->height * plane->cell_size;
}

static CmPlane upside_down(CmPlane plane) {
  plane.data = cell_at(&plane, 0, plane.height - 1);
  plane.stride = -plane.stride;
  return plane;
}

static CmPlane window(const CmPlane *plane, int64_t x, int64_t y, int64_t width, int64_t height) {
  return (CmPlane){cell_at(plane, x, y), cm_min(width, plane->width - x),
                   cm_min(height, plane->height - y), plane->stride, plane->cell_size};
}

/* A packed copy of a tile, whose rows cannot crowd each other out of the cache. */
static CmPlane hold(const CmPlane *tile, void *room) {
  CmPlane held = {room, tile->width, tile->height, tile->width * tile->cell_size, tile->cell_size};
  for (int64_t y = 0; y < tile->height; y++) {
    if (y + ROWS_AHEAD < tile->height)
      cm_fetch(cell_at(tile, 0, y + ROWS_AHEAD), held.stride);
    memcpy(cell_at(&held, 0, y), cell_at(tile, 0, y), (size_t)held.stride);
  }
  return held;
}

/* Asks for one of so many equal parts of a tile's rows. */
static inline __attribute__((always_inline)) void fetch_rows(const CmPlane *tile, int64_t part,
                                                             int64_t parts) {
  for (int64_t y = tile->height * part / parts; y < tile->height * (part + 1) / parts; y++) {
    const char *row = cell_at(tile, 0, y);
    cm_fetch(row, tile->width * tile->cell_size + (int64_t)((uintptr_t)row % CM_CACHE_LINE));
  }
}

/* The part of an output row that a band answers for, from `bytes` that begin at its first cell.
 * Bands meet at the ends of cache lines, so that each line is streamed whole. */
static void put_band_row(const Work *work, const char *cells, int64_t bytes, int64_t x, int64_t y) {
  char *to = cell_at(&work->to, x, y);
  int64_t to_line = work->overlap ? (int64_t)(-(uintptr_t)to % CM_CACHE_LINE) : 0;
  int64_t first = x ? to_line : 0;
  int64_t end = cm_min(work->piece_rows * work->to.cell_size + to_line, bytes);
  if (end > first)
    work->routines->stream(to + first, cells + first, (size_t)(end - first));
}

/* The processor does not foresee jumps from row to row, so the next tile is fetched bit by bit
 * between the writes of this one. */
static void swap_band(void *data, int64_t piece, int thread) {
  const Work *work = data;
  _Alignas(64) char rows[CM_CACHE_LINE][BAND_BYTES + 2 * CM_CACHE_LINE], room[HELD_BYTES];
  int64_t columns = work->piece_columns, size = work->from.cell_size;
  int64_t across = cm_divide_up(work->from.width, columns);
  int64_t y = piece / across * work->piece_rows, left = piece % across * columns;
  CmPlane band = window(&work->from, left, y, columns, work->piece_rows + work->overlap);
  int64_t strip = size == 3 ? CM_CACHE_LINE : CM_CACHE_LINE / size;
  int64_t tile = size == 3 ? strip : TILE_STRIPS * strip;
  CmPlane first = window(&band, 0, 0, tile, band.height);
  fetch_rows(&first, 0, 1);
  for (int64_t x = 0; x < band.width; x += strip) {
    int64_t ahead = (x / tile + 1) * tile;
    CmPlane part = window(&band, x, 0, strip, band.height);
    CmPlane next = ahead < band.width ? window(&band, ahead, 0, tile, band.height) : (CmPlane){0};
    if (size == 3) /* moved one by one, so each line is read many times */
      part = hold(&part, room);
    if (!work->streamed) {
      fetch_rows(&next, x % tile / strip, tile / strip);
      work->routines->transpose(&part, cell_at(&work->to, y, left + x), work->to.stride);
      continue;
    }
    work->routines->transpose(&part, rows, sizeof *rows);
    for (int64_t row = 0; row < part.width; row++) {
      fetch_rows(&next, x % tile + row, tile);
      put_band_row(work, rows[row], band.height * size, y, left + x + row);
    }
  }
  work->routines->end_streaming();
}

static int64_t held_side(const CmPlane *plane) {
  return plane->cell_size <= 2 ? HELD_SIDE : HELD_SIDE / 2;
}

/* Writes its transpose from cell (x, y) of the output on, each cache line at one go. */
static void put_transposed(const Work *work, const CmPlane *held, int64_t x, int64_t y) {
  enum { STRIP = 16 };
  _Alignas(64) char rows[STRIP * HELD_BYTES / (HELD_SIDE / 2)];
  int64_t bytes = held->height * held->cell_size;
  for (int64_t first = 0; first < held->width; first += STRIP) {
    CmPlane strip = window(held, first, 0, STRIP, held->height);
    work->routines->transpose(&strip, rows, bytes);
    for (int64_t row = 0; row < strip.width; row++)
      memcpy(cell_at(&work->to, x, y + first + row), rows + row * bytes, (size_t)bytes);
  }
}

/* Trades each tile of a band, from the diagonal on, for its mirror image. */
static void swap_band_in_place(void *data, int64_t band, int thread) {
  const Work *work = data;
  _Alignas(64) char rooms[2][HELD_BYTES];
  int64_t side = held_side(&work->to), y = band * side;
  for (int64_t x = y; x < work->to.width; x += side) {
    CmPlane upper = window(&work->to, x, y, side, side),
            lower = window(&work->to, y, x, side, side);
    upper = hold(&upper, rooms[0]);
    if (x != y) {
      lower = hold(&lower, rooms[1]);
      put_transposed(work, &lower, x, y);
    }
    put_transposed(work, &upper, y, x);
  }
}

/* Where the run of `length` cells from `x` lands in its row. */
static int64_t landing(const Work *work, int64_t x, int64_t length) {
  return work->mirror_x ? work->to.width - x - length : x;
}

static void move_run(const Work *work, const void *from, int64_t length, void *to) {
  if (work->mirror_x)
    work->routines->reverse(from, (int)length, work->to.cell_size, work->luma_pair, to);
  else
    memcpy(to, from, (size_t)(length * work->to.cell_size));
}

static void mirror_rows(void *data, int64_t piece, int thread) {
  const Work *work = data;
  int64_t end = cm_min((piece + 1) * work->piece_rows, work->to.height);
  for (int64_t y = piece * work->piece_rows; y < end; y++)
    move_run(work, cell_at(&work->from, 0, y), work->to.width, cell_at(&work->to, 0, y));
}

/* Trades row y of `from` for row y of `to`, which may be the same row. */
static void trade_rows(const Work *work, int64_t y) {
  _Alignas(64) char held[2][ROW_RUN * CM_MAX_CELL_SIZE];
  bool same = cell_at(&work->from, 0, y) == cell_at(&work->to, 0, y);
  int64_t width = same ? cm_divide_up(work->to.width, 2) : work->to.width;
  for (int64_t x = 0; x < width; x += ROW_RUN) {
    int64_t length = cm_min(ROW_RUN, width - x);
    char *here = cell_at(&work->from, x, y);
    char *there = cell_at(&work->to, landing(work, x, length), y);
    move_run(work, here, length, held[0]);
    move_run(work, there, length, held[1]);
    memcpy(there, held[0], (size_t)(length * work->to.cell_size));
    memcpy(here, held[1], (size_t)(length * work->to.cell_size));
  }
}

static int64_t traded_rows(const Work *work) {
  return work->mirror_y ? cm_divide_up(work->to.height, 2) : work->to.height;
}

static void mirror_rows_in_place(void *data, int64_t piece, int thread) {
  const Work *work = data;
  int64_t end = cm_min((piece + 1) * work->piece_rows, traded_rows(work));
  for (int64_t y = piece * work->piece_rows; y < end; y++)
    trade_rows(work, y);
}

static void mirror(const CmExecutor *executor, Work work) {
  bool in_place = work.from.data == work.to.data;
  if (in_place && !work.mirror_x && !work.mirror_y)
    return;
  if (work.mirror_y)
    work.from = upside_down(work.from);
  work.piece_rows = cm_divide_up(PIECE_BYTES, work.to.width * work.to.cell_size);
  int64_t rows = in_place ? traded_rows(&work) : work.to.height;
  cm_parallel_for(executor, 2 * bytes_of(&work.to), cm_divide_up(rows, work.piece_rows),
                  in_place ? mirror_rows_in_place : mirror_rows, &work);
}

/* A piece waits for its first tile, so wide ones are faster, as long as no thread is left idle. */
static int64_t piece_columns(const CmExecutor *executor, int64_t width, int64_t bands) {
  int64_t across = cm_divide_up((int64_t)(executor->threads - 1) * PIECES_PER_HELPER + 1, bands);
  return cm_min(WIDEST_PIECE, cm_divide_up(width, across * NARROWEST_PIECE) * NARROWEST_PIECE);
}

static void swap_axes(const CmExecutor *executor, Work work, int64_t frame_bytes) {
  int64_t cost = 4 * bytes_of(&work.to);
  if (work.from.data == work.to.data) {
    mirror(executor, work);
    cm_parallel_for(executor, cost, cm_divide_up(work.to.height, held_side(&work.to)),
                    swap_band_in_place, &work);
    return;
  }
  if (work.mirror_y)
    work.from = upside_down(work.from);
  if (work.mirror_x)
    work.to = upside_down(work.to);
  int size = work.to.cell_size;
  bool aligned = ((uintptr_t)work.to.data | (uintptr_t)work.to.stride) % CM_CACHE_LINE == 0;
  work.streamed = cm_worth_streaming(frame_bytes) && work.to.width * size > BAND_BYTES / 4;
  work.piece_rows = size <= 2 ? 256 : size == 3 ? 128 : 64; /* the best on Zen 4 and Xeon alike */
  work.overlap = work.streamed && !aligned ? cm_divide_up(CM_CACHE_LINE, size) : 0;
  int64_t bands = cm_divide_up(work.from.height, work.piece_rows);
  work.piece_columns = piece_columns(executor, work.from.width, bands);
  int64_t pieces = bands * cm_divide_up(work.from.width, work.piece_columns);
  cm_parallel_for(executor, cost, pieces, swap_band, &work);
}

static void split_row(void *data, int64_t y, int thread) {
  const CmTransposeJob *job = data;
  for (int64_t x = 0; x < job->to[0].width; x++)
    cm_split_pair(job, x, y);
}

bool cm_cpu_transpose(const CmExecutor *executor, const CmTransposeJob *job) {
  if (job->splits_pairs) {
    cm_parallel_for(executor, 8 * bytes_of(&job->to[0]), job->to[0].height, split_row, (void *)job);
    return true;
  }
  int64_t frame_bytes = 0;
  for (int plane = 0; plane < job->n_planes; plane++)
    frame_bytes += bytes_of(&job->to[plane]);
  for (int plane = 0; plane < job->n_planes; plane++) {
    Work work = {.routines = executor->routines,
                 .from = job->from[plane],
                 .to = job->to[plane],
                 .mirror_x = job->mirror_x,
                 .mirror_y = job->mirror_y,
                 .luma_pair = job->luma_pair};
    if (job->swap_axes)
      swap_axes(executor, work, frame_bytes);
    else
      mirror(executor, work);
  }
  return true;
}

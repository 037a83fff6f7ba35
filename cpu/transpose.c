/* Mirrors are negative strides wherever they can be, so few inner loops serve all directions. */
#include <string.h>

#include "cpu/operations.h"

enum { TILE = 64, ROW_RUN = 512, PIECE_BYTES = 1 << 18 };

typedef struct {
  const CmRoutines *routines;
  CmPlane from, to;
  bool mirror_x, mirror_y, streamed;
  CmLumaPair luma_pair;
  int64_t piece_rows;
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

static void swap_band(void *data, int64_t band, int thread) {
  const Work *work = data;
  for (int64_t x = 0; x < work->from.width; x += TILE) {
    CmPlane tile = window(&work->from, x, band * TILE, TILE, TILE);
    work->routines->transpose(&tile, cell_at(&work->to, band * TILE, x), work->to.stride);
  }
}

/* Trades each tile of a band, from the diagonal on, for its mirror image. */
static void swap_band_in_place(void *data, int64_t band, int thread) {
  const Work *work = data;
  const CmPlane *plane = &work->to;
  _Alignas(64) char held[TILE][TILE * CM_MAX_CELL_SIZE];
  int64_t y = band * TILE, held_stride = (int64_t)TILE * plane->cell_size;
  for (int64_t x = y; x < plane->width; x += TILE) {
    CmPlane upper = window(plane, x, y, TILE, TILE), lower = window(plane, y, x, TILE, TILE);
    work->routines->transpose(&upper, held, held_stride);
    if (x != y)
      work->routines->transpose(&lower, upper.data, plane->stride);
    for (int64_t row = 0; row < lower.height; row++) {
      memcpy(cell_at(&lower, 0, row), (char *)held + row * held_stride,
             (size_t)(lower.width * lower.cell_size));
    }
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

static void mirror(const CmCrew *crew, Work work) {
  bool in_place = work.from.data == work.to.data;
  if (in_place && !work.mirror_x && !work.mirror_y)
    return;
  if (work.mirror_y)
    work.from = upside_down(work.from);
  work.piece_rows = cm_divide_up(PIECE_BYTES, work.to.width * work.to.cell_size);
  int64_t rows = in_place ? traded_rows(&work) : work.to.height;
  cm_crew_run(crew, 2 * bytes_of(&work.to), cm_divide_up(rows, work.piece_rows),
              in_place ? mirror_rows_in_place : mirror_rows, &work);
}

static void swap_axes(const CmCrew *crew, Work work) {
  int64_t cost = 4 * bytes_of(&work.to), bands = cm_divide_up(work.from.height, TILE);
  if (work.from.data == work.to.data) {
    mirror(crew, work);
    cm_crew_run(crew, cost, bands, swap_band_in_place, &work);
    return;
  }
  if (work.mirror_y)
    work.from = upside_down(work.from);
  if (work.mirror_x)
    work.to = upside_down(work.to);
  cm_crew_run(crew, cost, bands, swap_band, &work);
}

bool cm_cpu_transpose(const CmCrew *crew, const CmTransposeJob *job) {
  for (int plane = 0; plane < job->n_planes; plane++) {
    Work work = {.routines = crew->routines,
                 .from = job->from[plane],
                 .to = job->to[plane],
                 .mirror_x = job->mirror_x,
                 .mirror_y = job->mirror_y,
                 .luma_pair = job->luma_pair};
    if (job->swap_axes)
      swap_axes(crew, work);
    else
      mirror(crew, work);
  }
  return true;
}

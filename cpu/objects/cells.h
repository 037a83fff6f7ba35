/* Parts of the rows of a search's frame, and which of their cells pass. */
#pragma once

#include "caps/ops/objects.h"
#include "cpu/row.h"

/* A bit for each cell of a frame, the leftmost in the lowest. Spare bits are zero. */
typedef struct {
  uint64_t *words;
  int64_t words_per_row;
} CmBitmap;

/* The rows of a frame, cut into pieces for the threads. */
typedef struct {
  int64_t rows, count;
} CmBands;

typedef struct {
  _Alignas(64) uint64_t gathered[CM_ROW_RUN];
  float widened[CM_ROW_RUN];
} CmPartRoom;

static inline CmType cm_part_type(const CmView *view) {
  return view->type == CM_FLOAT16 ? CM_FLOAT32 : view->type;
}

/* At most CM_ROW_RUN cells, as an array of cm_part_type(). */
static inline const void *cm_part_read(const CmRoutines *routines, const CmView *view, int64_t x,
                                       int64_t y, int length, CmPartRoom *room) {
  const void *cells = cm_row_cells(routines, view, x, y, length, room->gathered);
  if (view->type != CM_FLOAT16)
    return cells;
  routines->halves_to_floats(cells, length, room->widened);
  return room->widened;
}

/* Sets the bits of the cells that are inside a range and not masked. `x` is a multiple of 8. */
static inline void cm_part_mark(const CmRoutines *routines, const CmObjectsJob *job, int64_t x,
                                int64_t y, const void *cells, int length, const CmRange *range,
                                uint64_t *bits) {
  routines->mark_range(cm_part_type(&job->view), cells, length, range, bits);
  if (!job->mask.data)
    return;
  const uint8_t *masked = cm_row_address(&job->mask, x / 8, y);
  for (int word = 0; word * 64 < length; word++) {
    for (int i = 0; bits[word] && i < 8 && word * 64 + i * 8 < length; i++)
      bits[word] &= ~((uint64_t)masked[word * 8 + i] << 8 * i);
  }
}

static inline int64_t cm_frame_bytes(const CmView *view) {
  return view->width * view->height * cm_type_size(view->type);
}

static inline int64_t cm_band_end(const CmBands *bands, const CmView *view, int64_t band) {
  return cm_min((band + 1) * bands->rows, view->height);
}

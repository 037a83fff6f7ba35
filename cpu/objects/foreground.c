#include "cpu/objects/foreground.h"

#include <string.h>

#include "cpu/objects/otsu.h"

/* A row of a strip, from MARGIN cells left of it. A cell that counts in no window is 0 in both
 * `values` and `flags`. */
enum { MARGIN = 16, STRIP_ROW = MARGIN + CM_WINDOW_ROW };
typedef struct {
  double cells[STRIP_ROW], values[STRIP_ROW], flags[STRIP_ROW];
} StripRow;

typedef struct {
  const CmRoutines *routines;
  const CmObjectsJob *job;
  CmBands bands;
  CmBitmap bitmap;
  CmRange candidates, neighbours;
  StripRow *rings; /* a window's rows for each thread */
} Marking;

static uint64_t *bits_at(const Marking *marking, int64_t x, int64_t y) {
  return marking->bitmap.words + y * marking->bitmap.words_per_row + x / 64;
}

static void mark_candidates(const Marking *marking, int64_t top, int64_t end) {
  const CmView *view = &marking->job->view;
  CmPartRoom room;
  for (int64_t y = top; y < end; y++) {
    for (int64_t x = 0; x < view->width; x += CM_ROW_RUN) {
      int length = (int)cm_min(CM_ROW_RUN, view->width - x);
      const void *cells = cm_part_read(marking->routines, view, x, y, length, &room);
      cm_part_mark(marking->routines, marking->job, x, y, cells, length, &marking->candidates,
                   bits_at(marking, x, y));
    }
  }
}

/* What lies left or right of the frame is never written, and so stays 0. */
static void read_strip_row(const Marking *marking, int64_t left, int64_t y, StripRow *row) {
  const CmView *view = &marking->job->view;
  if (y < 0 || y >= view->height) {
    memset(row, 0, sizeof *row);
    return;
  }
  int64_t x = cm_max(left - MARGIN, 0), skipped = x - (left - MARGIN);
  int length = (int)(cm_min(left + CM_WINDOW_RUN + MARGIN, view->width) - x);
  CmPartRoom room;
  uint64_t counting[STRIP_ROW / 64 + 1];
  const void *cells = cm_part_read(marking->routines, view, x, y, length, &room);
  cm_part_mark(marking->routines, marking->job, x, y, cells, length, &marking->neighbours,
               counting);
  marking->routines->types[cm_part_type(view)].to_doubles(cells, length, row->cells + skipped);
  memcpy(row->values + skipped, row->cells + skipped, (size_t)length * sizeof(double));
  for (int i = 0; i < length; i++)
    row->flags[skipped + i] = 1;
  for (int first = 0; first < length; first += 64) {
    for (uint64_t rest = ~counting[first / 64]; rest; rest &= rest - 1) {
      int i = first + __builtin_ctzll(rest);
      if (i >= length)
        break;
      row->values[skipped + i] = row->flags[skipped + i] = 0;
    }
  }
}

/* Strips keep a window's rows in the first caches. */
static void test_strip(const Marking *marking, int64_t left, int64_t top, int64_t end,
                       StripRow *ring) {
  const CmObjectsJob *job = marking->job;
  int window = job->dispersion.window, reach = window / 2;
  int length = (int)cm_min(CM_WINDOW_RUN, job->view.width - left);
  memset(ring, 0, (size_t)window * sizeof *ring);
  for (int i = 0; i < window - 1; i++)
    read_strip_row(marking, left, top - reach + i, &ring[i]);
  for (int64_t y = top; y < end; y++) {
    int oldest = (int)((y - top) % window);
    read_strip_row(marking, left, y + reach, &ring[(oldest + window - 1) % window]);
    CmWindowRows rows;
    for (int i = 0; i < window; i++) {
      const StripRow *row = &ring[oldest + i < window ? oldest + i : oldest + i - window];
      rows.values[i] = row->values + MARGIN - reach;
      rows.flags[i] = row->flags + MARGIN - reach;
    }
    rows.centres = ring[(oldest + reach) % window].cells + MARGIN;
    marking->routines->mark_strong(&job->dispersion, &rows, length, bits_at(marking, left, y));
  }
}

static void mark_band(void *data, int64_t band, int thread) {
  enum { STRIP_HEIGHT = 128 };
  const Marking *marking = data;
  const CmObjectsJob *job = marking->job;
  int64_t band_end = cm_band_end(&marking->bands, &job->view, band);
  for (int64_t top = band * marking->bands.rows; top < band_end; top += STRIP_HEIGHT) {
    int64_t end = cm_min(top + STRIP_HEIGHT, band_end);
    mark_candidates(marking, top, end);
    for (int64_t x = 0; marking->rings && x < job->view.width; x += CM_WINDOW_RUN)
      test_strip(marking, x, top, end, marking->rings + (int64_t)thread * job->dispersion.window);
  }
}

bool cm_foreground_mark(const CmExecutor *executor, CmObjectsJob *job, CmBands bands,
                        CmBitmap bitmap) {
  enum { DISPERSION_COST = 16 }; /* in readings of the frame */
  Marking marking = {.routines = executor->routines,
                     .job = job,
                     .bands = bands,
                     .bitmap = bitmap,
                     .candidates = cm_objects_candidates(job)};
  job->summary.level = cm_objects_given_level(job);
  if (job->method == CM_OBJECTS_OTSU && !cm_otsu_find(executor, job, bands, &marking.candidates))
    return false;
  if (job->method == CM_OBJECTS_DISPERSION) {
    size_t rows = (size_t)executor->threads * (size_t)job->dispersion.window;
    marking.neighbours = cm_objects_neighbours(job);
    marking.rings = cm_scratch(executor, CM_SCRATCH_COUNTS, rows * sizeof(StripRow));
    if (!marking.rings)
      return false;
  }
  cm_parallel_for(executor, cm_frame_bytes(&job->view) * (marking.rings ? DISPERSION_COST : 1),
                  bands.count, mark_band, &marking);
  return true;
}

/* A filter's output is cut into strips, and each is made from the top down, out of a ring of the
 * input's lines that stays in the cache. */
#pragma once

#include "caps/ops/filter.h"
#include "cpu/executor.h"

enum { CM_LONGEST_LINE = CM_BATCH };

typedef enum {
  CM_LINE_FLOATS,
  CM_LINE_DOUBLES,
  CM_LINE_KEYS,
} CmLineKind;

typedef struct {
  void *cells;
  uint8_t *flags; /* 1 for each invalid cell; they are set only if it has any */
  bool has_invalid;
} CmLine;

typedef struct CmStrip CmStrip;

typedef struct {
  const CmFilterJob *job;
  int width, height; /* of the window */
  CmLineKind kind;
  CmKeys order;    /* for lines of keys */
  int spare_lines; /* that a strip needs beyond its ring */
  void (*make)(const CmStrip *strip);
  const void *data; /* for that */
} CmStripPlan;

struct CmStrip {
  const CmRoutines *routines;
  const CmStripPlan *plan;
  int64_t x, top, bottom; /* in the output */
  int length, line_length;
  int cell_size;          /* of its lines */
  CmLine *lines;          /* the ring, and then the spare ones */
  CmLine **ring;          /* oldest first */
  const void **addresses; /* room for one to each cell of a kernel, or each row or column */
};

/* Returns false when memory has run out. */
bool cm_strips_run(const CmExecutor *executor, const CmStripPlan *plan);

/* Makes the ring's oldest line its newest, and returns it. */
CmLine *cm_strip_turn(const CmStrip *strip);

/* Reads the strip's part of any row, with the margins that the window needs. */
void cm_strip_read(const CmStrip *strip, int64_t y, CmLine *line);

/* Writes a row of results in the output's type. It may change them. */
void cm_strip_write(const CmStrip *strip, int64_t y, void *results);

/* The cells of a part of a row as an array, which is in `room` where it has to be made. Float16
 * becomes float32. Sets the line's flags. */
const void *cm_strip_cells(const CmStrip *strip, int64_t x, int64_t y, int length, void *room,
                           CmLine *line);

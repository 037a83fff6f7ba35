/* Turns any region of any view into batches: short plain arrays with invalid cells left out. A
 * region is cut into pieces for the threads and a piece into batches, by its shape alone. */
#pragma once

#include "caps/region.h"
#include "cpu/routines.h"

typedef struct {
  const CmRoutines *routines;
  const CmView *view;
  const CmRange *range;
  const CmRegion *region;
  const CmRegionStore *store;
  CmType type; /* of the batches */
  const CmTypeRoutines *typed;
  int64_t piece_width, piece_height, pieces_across, pieces;
} CmSource;

/* A part of the region's box, in frame coordinates. Of a list: `width` entries from entry `x`. */
typedef struct {
  int64_t x, y, width, height;
} CmArea;

CmSource cm_source_new(const CmRoutines *routines, const CmView *view, const CmRange *range,
                       const CmRegionSet *regions, int64_t index);
/* The same in smaller pieces, for work that is slower than reading and keeps nothing per piece. */
CmSource cm_source_refined(const CmSource *source);
CmArea cm_source_piece(const CmSource *source, int64_t piece);

/* What reading a region costs, in the sense of cm_parallel_for(). */
int64_t cm_region_bytes(const CmRegion *region, CmType type);

/* Room for a batch that cannot be read where it lies. */
typedef struct {
  _Alignas(64) uint64_t cells[CM_BATCH];
  uint8_t keep[CM_BATCH + 64];
} CmBatchBuffer;

typedef struct {
  CmRun run; /* the batch: the cells of `box` in row order */
  CmArea box;
  const void *ahead; /* where the next batch is likely to lie */

  const CmSource *source;
  CmArea rest;
  bool filtered;
  CmBatchBuffer gathered, kept;
} CmWalk;

void cm_walk_begin(CmWalk *walk, const CmSource *source, int64_t piece);
/* Moves to the piece's next batch that has a valid cell. */
bool cm_walk_next(CmWalk *walk);
CmCell cm_walk_cell(const CmWalk *walk, int index);

/* At most CM_BATCH cells of a rectangle's or a bitmap's box, with `blank` for those left out. */
void cm_source_read_doubles(const CmSource *source, CmArea area, double blank, double *values);

/* Regions, compiled for one frame size into what the back ends walk. */
#pragma once

#include "caps/labels.h"

CM_BEGIN_DECLS

typedef struct {
  int32_t x, y;
} CmCell;

typedef enum {
  CM_REGION_RECTANGLE, /* every cell of the box */
  CM_REGION_BITMAP,    /* the cells of the box whose bit is set */
  CM_REGION_LIST,      /* listed cells: a region with repeats, or too sparse for a bitmap */
} CmRegionForm;

/* Excluded cells are already left out. A region without a cell is a list of none. */
typedef struct {
  CmRegionForm form;
  int32_t x, y, width, height; /* the box: inside the frame, and 0 by 0 where there is none */
  int64_t n_cells;             /* repeats counted */
  /* A list is `n_cells` of the store's cells from `first`, sorted by row and then by column.
   * A bitmap is in the store's words: see cm_region_has(). Bits outside the box mean nothing, so
   * regions can share one bitmap of the frame. */
  int64_t first;
  int64_t words_per_row;
  /* Where its profiles begin: the heights, and the widths, of the regions before it. */
  int64_t first_row, first_column;
} CmRegion;

/* The bitmaps and lists of a set's regions. Sets that differ only in rectangles share one. */
typedef struct {
  uint64_t serial; /* unique in the process and never 0: the key for what a back end derives */
  const uint16_t *words;
  int64_t n_words;
  const CmCell *cells;
  int64_t n_cells;
  /* The frame's box: a rectangle, or a bitmap of the cells that are not excluded, which every
   * rectangle can share. Its cells are not counted. */
  CmRegion kept;
} CmRegionStore;

/* Immutable once made. */
typedef struct {
  uint64_t serial; /* as the store's */
  const CmRegionStore *store;
  const CmRegion *regions;
  int32_t n_regions;                  /* 1 or more */
  int64_t n_rows, n_columns, n_cells; /* the regions' heights, widths and cells, summed */
} CmRegionSet;

/* The index of the word that holds a bitmap's bit for a cell of its box. Words begin at multiples
 * of 16 in frame columns, so that they line up with vector loads. */
CM_SHARED int64_t cm_region_word(const CmRegion *region, int64_t x, int64_t y) {
  return region->first + (y - region->y) * region->words_per_row + (x >> 4) - (region->x >> 4);
}

CM_SHARED bool cm_region_has(const CmRegion *region, const uint16_t *words, int64_t x, int64_t y) {
  return (words[cm_region_word(region, x, y)] >> (x & 15)) & 1;
}

/* A rectangle as someone states it, which may lie anywhere. */
typedef struct {
  int64_t x, y, width, height;
} CmBox;

/* Gathers regions in order. A region's box is that of its cells before any is excluded, so that a
 * bad pixel never moves a profile. After a failure the builder can only be freed. */
typedef struct CmRegionBuilder CmRegionBuilder;

/* `excluded` is NULL, or a host matrix of the frame's size whose non-zero cells are left out. */
CmRegionBuilder *cm_region_builder_new(int32_t width, int32_t height, const CmView *excluded,
                                       CmStatus *status);
/* The same for the frame and the exclusions of a set. */
CmRegionBuilder *cm_region_builder_new_like(const CmRegionSet *set, CmStatus *status);
void cm_region_builder_free(CmRegionBuilder *builder);

/* Each adds one region, and fails on a cell outside the frame or a mask of another size. */
bool cm_region_builder_add_box(CmRegionBuilder *builder, CmBox box, CmStatus *status);
bool cm_region_builder_add_cells(CmRegionBuilder *builder, const CmCell *cells, int64_t count,
                                 CmStatus *status);
bool cm_region_builder_add_mask(CmRegionBuilder *builder, const CmView *mask, CmStatus *status);

/* These add one too: runs of the frame, in row order and apart; every other cell of every other
 * row, from `first` on; and a region of the set that the builder is like. */
bool cm_region_builder_add_runs(CmRegionBuilder *builder, const CmLabelRun *runs, int64_t count,
                                CmStatus *status);
bool cm_region_builder_add_lattice(CmRegionBuilder *builder, CmCell first, CmStatus *status);
bool cm_region_builder_add_copy(CmRegionBuilder *builder, const CmRegionSet *set, int32_t index,
                                CmStatus *status);

/* Adds a region for each non-zero value of a label image, in ascending order, and fails on more
 * than `limit` of them. The values go to `labels`, for the caller to free(). */
bool cm_region_builder_add_labels(CmRegionBuilder *builder, const CmView *image, int32_t limit,
                                  int64_t **labels, int32_t *count, CmStatus *status);

/* Frees the builder, whatever comes of it. */
const CmRegionSet *cm_region_builder_finish(CmRegionBuilder *builder, CmStatus *status);

/* A new set of `set`'s regions and then these boxes, which shares its store and its exclusions. */
const CmRegionSet *cm_region_set_extend(const CmRegionSet *set, const CmBox *boxes, int32_t count,
                                        CmStatus *status);

/* A new set of the same regions and boxes, without the cells whose bit is set in a bitmap of the
 * frame: rows of whole bytes, the leftmost cell in the lowest bit. */
const CmRegionSet *cm_region_set_without(const CmRegionSet *set, const uint8_t *bitmap,
                                         CmStatus *status);

/* Any thread. A set is freed with its last reference; the second takes NULL. */
const CmRegionSet *cm_region_set_ref(const CmRegionSet *set);
void cm_region_set_free(const CmRegionSet *set);

CM_END_DECLS

/* Azimuthal integration. A plan, made once for a geometry, lists the cells that each tile of the
 * frame gives to each bin. A back end loads a tile, sums those lists, and then adds up each bin's
 * sums in the order of the tiles. So no bit depends on timing, and no cell needs an atomic. */
#pragma once

#include "caps/geometry.h"
#include "caps/view.h"

CM_BEGIN_DECLS

enum {
  CM_RADIAL_TILE = 64, /* cells along a side */
  /* A loaded tile has one more column, which spreads its rows over the banks of shared memory. */
  CM_RADIAL_PITCH = CM_RADIAL_TILE + 1,
  CM_RADIAL_LOADED = CM_RADIAL_TILE * CM_RADIAL_PITCH,
  CM_RADIAL_PADDING = CM_RADIAL_TILE, /* a cell of that column, which holds 0 and fills up lists */
  CM_RADIAL_STRAND = 8,               /* lists come in strands of so many cells */
  CM_RADIAL_MOST_STRANDS = 16,        /* in one list; a bin with more has several lists */
};

/* The share of a cell that is not split. A cell's shares add up to exactly this. */
#define CM_RADIAL_WHOLE 0x1p31

typedef struct {
  CmUnit unit;
  double min, max;
  int32_t bins, sectors;
  bool split;
} CmRadialBins;

/* Of valid cells, each times its share: the values, 1, and the corrections. */
typedef struct {
  double signal, count, norm;
} CmRadialSums;

typedef struct {
  uint32_t first_list, n_lists, first_strand, n_strands;
} CmRadialTile;

typedef struct {
  uint32_t first_strand, n_strands; /* counted from the tile's first */
  uint32_t bin;                     /* over all sectors */
  uint32_t slot;                    /* of its sums, which are sorted by bin and then by tile */
  double count, norm;               /* if all its cells are valid */
} CmRadialList;

/* The arrays of a plan. */
enum {
  CM_RADIAL_TILES,  /* of CmRadialTile, in row order */
  CM_RADIAL_LISTS,  /* of CmRadialList */
  CM_RADIAL_SLOTS,  /* of uint32_t: each bin's first slot, and the end of the last */
  CM_RADIAL_CELLS,  /* of strands of uint16_t: places in the loaded tile */
  CM_RADIAL_SHARES, /* of strands of uint32_t; without data unless cells are split */
  CM_RADIAL_ARRAYS,
};

typedef struct {
  CmGeometry geometry;
  CmRadialBins bins;
  /* Packed uint8, with a row for each item. Lists and strands end with a spare one, so that no
   * array is empty. */
  CmView arrays[CM_RADIAL_ARRAYS];
} CmRadialPlan;

typedef struct {
  CmView view;
  CmRange valid;
  CmView mask; /* without data, or a packed bitmap, as uint8, of more invalid cells */
  CmRadialPlan plan;

  const CmRadialSums *sums; /* the result, for each bin of each sector, in the lane's host memory */
} CmRadialJob;

CM_SHARED int64_t cm_radial_tiles_along(int64_t cells) {
  return (cells + CM_RADIAL_TILE - 1) / CM_RADIAL_TILE;
}

CM_SHARED int64_t cm_radial_all_bins(const CmRadialBins *bins) {
  return (int64_t)bins->bins * bins->sectors;
}

CM_SHARED bool cm_radial_is_masked(const CmView *mask, int64_t x, int64_t y) {
  return (((const uint8_t *)mask->data)[y * mask->stride + (x >> 3)] >> (x & 7)) & 1;
}

/* Invalid cells are few, so what they would have given is taken off a list's `count` and `norm`.
 * In a loaded tile such a cell is a NaN that carries its correction: 1 + correction / 2, with the
 * one bit of the exponent that this lacks. */
#define CM_RADIAL_INVALID_BIT (UINT64_C(1) << 62)

CM_SHARED double cm_radial_invalid_cell(const CmGeometry *geometry, int64_t x, int64_t y) {
  CmValue cell;
  cell.f = 1 + cm_geometry_correction(geometry, (double)x, (double)y) / 2;
  cell.u |= CM_RADIAL_INVALID_BIT;
  return cell.f;
}

/* Adds a cell of a loaded tile. `count` and `norm` gather what is to be taken off. */
CM_SHARED void cm_radial_add(CmRadialSums *sums, double loaded, double share) {
  CmValue cell;
  cell.f = loaded;
  if ((~(uint32_t)(cell.u >> 32) & 0x7ff00000) != 0) {
#ifdef __CUDA_ARCH__
    sums->signal = fma(share, loaded, sums->signal);
#else
    sums->signal += share * loaded;
#endif
  } else {
    cell.u &= ~CM_RADIAL_INVALID_BIT;
    sums->count += share;
    sums->norm += share * (2 * cell.f - 2);
  }
}

/* A list's sums, from what the above has gathered. */
CM_SHARED CmRadialSums cm_radial_finish(const CmRadialList *list, CmRadialSums gathered) {
  double count = list->count - gathered.count;
  CmRadialSums sums = {gathered.signal, count, count > 0 ? list->norm - gathered.norm : 0};
  return sums;
}

CM_SHARED void cm_radial_merge(CmRadialSums *sums, const CmRadialSums *more) {
  sums->signal += more->signal;
  sums->count += more->count;
  sums->norm += more->norm;
}

CM_END_DECLS

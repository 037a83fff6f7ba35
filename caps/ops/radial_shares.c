#include "caps/ops/radial_shares.h"

#include <stdlib.h>

/* A plan may have so many shares for each cell, or else so many in all. */
#define MOST_SHARES_EACH 32
#define MOST_SHARES (1 << 26)

enum { RUN = CM_RADIAL_TILE };

bool cm_radial_same_request(const CmRadialRequest *a, const CmRadialRequest *b) {
  return cm_geometry_equal(&a->geometry, &b->geometry) && a->bins.unit == b->bins.unit &&
         a->bins.min == b->bins.min && a->bins.max == b->bins.max && a->bins.bins == b->bins.bins &&
         a->bins.sectors == b->bins.sectors && a->bins.split == b->bins.split &&
         a->width == b->width && a->height == b->height;
}

/* fmin() and fmax() are calls, for the sake of NaN. */
static double lesser(double a, double b) {
  return a < b ? a : b;
}

static double greater(double a, double b) {
  return a > b ? a : b;
}

typedef struct {
  double low, high;
} Extent;

/* One coordinate along a run of cells: at their centres, and at the corners above and below. */
typedef struct {
  double centres[RUN], corners[2][RUN + 1];
} Axis;

/* Goes down a column of runs, so that each row of corners is computed once. */
typedef struct {
  const CmRadialRequest *request;
  int64_t x, y;
  int length;
  Axis radial, azimuth;
} Cursor;

static void locate(Cursor *cursor, double offset, int count, double *radial, double *azimuth) {
  const CmRadialRequest *request = cursor->request;
  double column = (double)cursor->x + offset, row = (double)cursor->y + fabs(offset);
  cm_geometry_positions(&request->geometry, request->bins.unit, column, row, count, radial);
  if (request->bins.sectors > 1)
    cm_geometry_azimuths(&request->geometry, column, row, count, azimuth);
}

static void locate_lower_corners(Cursor *cursor) {
  if (cursor->request->bins.split)
    locate(cursor, -0.5, cursor->length + 1, cursor->radial.corners[cursor->y & 1],
           cursor->azimuth.corners[cursor->y & 1]);
}

static void next_row(Cursor *cursor) {
  cursor->y++;
  locate(cursor, 0, cursor->length, cursor->radial.centres, cursor->azimuth.centres);
  locate_lower_corners(cursor);
}

static void begin(Cursor *cursor, const CmRadialRequest *request, int64_t x, int64_t y, int most) {
  cursor->request = request;
  cursor->x = x;
  cursor->y = y - 1;
  cursor->length = (int)(request->width - x < most ? request->width - x : most);
  locate_lower_corners(cursor);
  next_row(cursor);
}

/* The centre, give or take the largest step to a corner: the shorter way round, with a period. */
static inline Extent extent_of(const Axis *axis, int i, double period) {
  double centre = axis->centres[i], reach = 0;
  for (int corner = 0; corner < 4; corner++) {
    double step = fabs(axis->corners[corner / 2][i + corner % 2] - centre);
    reach = greater(reach, lesser(step, period - step));
  }
  return (Extent){centre - reach, centre + reach};
}

static inline Extent radial_extent(const Cursor *cursor, int i) {
  if (!cursor->request->bins.split)
    return (Extent){cursor->radial.centres[i], cursor->radial.centres[i]};
  return extent_of(&cursor->radial, i, INFINITY);
}

/* In sectors; it may reach below the first and past the last. */
static inline Extent azimuth_extent(const Cursor *cursor, int i) {
  const CmRadialBins *bins = &cursor->request->bins;
  if (bins->sectors == 1)
    return (Extent){0, 0};
  double centre = cursor->azimuth.centres[i];
  Extent extent = bins->split ? extent_of(&cursor->azimuth, i, 360) : (Extent){centre, centre};
  return (Extent){extent.low * bins->sectors / 360, extent.high * bins->sectors / 360};
}

/* Multiplied first, so that a position that is exactly on an edge stays there. */
static inline Extent in_bins(const CmRadialBins *bins, Extent extent) {
  double low = (extent.low - bins->min) * bins->bins / (bins->max - bins->min);
  return (Extent){
      low, bins->split ? (extent.high - bins->min) * bins->bins / (bins->max - bins->min) : low};
}

static void cover(const CmRadialRequest *request, int64_t x, int64_t y, int most, Extent *covered) {
  Cursor cursor;
  begin(&cursor, request, x, y, most);
  for (int i = 0; i < cursor.length; i++) {
    Extent extent = radial_extent(&cursor, i);
    *covered = (Extent){lesser(covered->low, extent.low), greater(covered->high, extent.high)};
  }
}

/* The extremes lie on the frame's edges, or next to the beam's axis. */
static Extent covered_by_frame(const CmRadialRequest *request) {
  enum { NEAR = 8 };
  Extent covered = {INFINITY, -INFINITY};
  for (int64_t x = 0; x < request->width; x += RUN) {
    cover(request, x, 0, RUN, &covered);
    cover(request, x, request->height - 1, RUN, &covered);
  }
  for (int64_t y = 1; y < request->height - 1; y++) {
    cover(request, 0, y, 1, &covered);
    cover(request, request->width - 1, y, 1, &covered);
  }
  double column, row;
  cm_geometry_center(&request->geometry, &column, &row);
  if (column > 0 && column < (double)request->width && row > 0 && row < (double)request->height) {
    int64_t x = (int64_t)greater(column - NEAR, 0), top = (int64_t)greater(row - NEAR, 0);
    for (int64_t y = top; y <= top + NEAR + NEAR && y < request->height; y++)
      cover(request, x, y, 2 * NEAR + 1, &covered);
  }
  return covered;
}

/* By the cells of a coarse grid, as if each lay among the bins. */
static double shares_of_a_cell(const CmRadialRequest *request, const CmRadialBins *bins) {
  enum { GRID = 32 };
  double shares = 0;
  for (int i = 0; i < GRID * GRID; i++) {
    Cursor cursor;
    begin(&cursor, request, request->width * (i % GRID) / GRID, request->height * (i / GRID) / GRID,
          1);
    Extent radial = in_bins(bins, radial_extent(&cursor, 0)), around = azimuth_extent(&cursor, 0);
    shares += lesser(radial.high - radial.low + 1, bins->bins) * (around.high - around.low + 1);
  }
  return shares / (GRID * GRID);
}

bool cm_radial_settle_bins(const CmRadialRequest *request, CmRadialBins *bins, CmStatus *status) {
  *bins = request->bins;
  Extent covered = covered_by_frame(request);
  if (!isfinite(covered.high - covered.low))
    return cm_fail(status, CM_ERROR_INPUT, "the geometry puts the cells too far away to measure");
  covered.low = greater(covered.low, 0);
  if (isinf(bins->min))
    bins->min = covered.low;
  if (bins->min < 0)
    return cm_fail(status, CM_ERROR_INPUT, "min (%g) is below 0, where no cell lies", bins->min);
  if (isinf(bins->max))
    bins->max = covered.high + (covered.high == bins->min);
  if (!(bins->min < bins->max) || !isfinite((bins->max - bins->min) * bins->bins))
    return cm_fail(status, CM_ERROR_INPUT,
                   "there are no bins from min (%g) to max (%g); the frame covers %g to %g",
                   bins->min, bins->max, covered.low, covered.high);
  double each = bins->split ? shares_of_a_cell(request, bins) : 1;
  if (each > MOST_SHARES_EACH &&
      each * (double)request->width * (double)request->height > MOST_SHARES)
    return cm_fail(status, CM_ERROR_INPUT,
                   "each cell would be split among about %.0f bins; the limit is %d. Use fewer "
                   "bins or sectors",
                   each, MOST_SHARES_EACH);
  return true;
}

static bool make_room(CmRadialShares *shares, int64_t more) {
  if (shares->count + more <= shares->capacity)
    return true;
  int64_t capacity = 2 * (shares->count + more);
  CmRadialShare *items = realloc(shares->items, (size_t)capacity * sizeof *items);
  if (items)
    *shares = (CmRadialShares){items, shares->count, capacity};
  return items != NULL;
}

/* The part of `whole` that lies below an edge. Shares are differences of these, and so add up. */
static inline uint32_t part_below(Extent extent, double per_width, double edge, uint32_t whole) {
  if (edge >= extent.high)
    return whole;
  return edge <= extent.low ? 0 : (uint32_t)((edge - extent.low) * per_width * whole + 0.5);
}

/* `radial` is in bins, and overlaps them. `whole` is what a sector gets, at its first bin. As in
 * pyFAI, the first and the last bin also get what reaches beyond them. */
static inline bool spread(Extent radial, int32_t bins, CmRadialShare whole,
                          CmRadialShares *shares) {
  int32_t first = (int32_t)lesser(greater(radial.low, 0), bins - 1);
  int32_t last = (int32_t)lesser(greater(radial.high, 0), bins - 1);
  if (!make_room(shares, last - first + 1))
    return false;
  double per_width = first < last ? 1 / (radial.high - radial.low) : 0;
  uint32_t given = 0;
  for (int32_t bin = first; bin <= last; bin++) {
    uint32_t below = bin < last ? part_below(radial, per_width, bin + 1, whole.share) : whole.share;
    shares->items[shares->count] =
        (CmRadialShare){whole.bin + (uint32_t)bin, below - given, whole.cell};
    shares->count += below > given;
    given = below;
  }
  return true;
}

static inline bool share_cell(const Cursor *cursor, const CmRadialBins *bins, int i, uint16_t cell,
                              CmRadialShares *shares) {
  const uint32_t whole = (uint32_t)CM_RADIAL_WHOLE;
  const CmRadialBins *asked = &cursor->request->bins;
  Extent radial = radial_extent(cursor, i);
  /* By the ends as they were asked for: one that was found must lose no cell to rounding. */
  if (radial.high < asked->min || radial.low > asked->max)
    return true;
  radial = in_bins(bins, radial);
  if (bins->sectors == 1)
    return spread(radial, bins->bins, (CmRadialShare){0, whole, cell}, shares);
  Extent around = azimuth_extent(cursor, i);
  double per_width = around.high > around.low ? 1 / (around.high - around.low) : 0;
  uint32_t given = 0;
  for (int32_t sector = (int32_t)floor(around.low); given < whole; sector++) {
    uint32_t below = part_below(around, per_width, sector + 1, whole);
    uint32_t bin = (uint32_t)((sector + bins->sectors) % bins->sectors * bins->bins);
    if (below > given &&
        !spread(radial, bins->bins, (CmRadialShare){bin, below - given, cell}, shares))
      return false;
    given = below;
  }
  return true;
}

bool cm_radial_share_out(const CmRadialRequest *request, const CmRadialBins *bins, int64_t x,
                         int64_t y, CmRadialShares *shares) {
  Cursor cursor;
  shares->count = 0;
  begin(&cursor, request, x, y, RUN);
  for (int row = 0; row < CM_RADIAL_TILE && y + row < request->height; row++) {
    if (row > 0)
      next_row(&cursor);
    for (int i = 0; i < cursor.length; i++) {
      if (!share_cell(&cursor, bins, i, (uint16_t)(row * CM_RADIAL_PITCH + i), shares))
        return false;
    }
  }
  return true;
}

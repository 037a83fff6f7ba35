/* The stats of a small rectangle of 8-bit or 16-bit cells, in one pass and where they lie. It is
 * cut into bands of rows, and those are read in strips of one vector's width. */
#pragma once

#include "cpu/routines/narrow.h"
#include "cpu/row.h"

#if VECTOR_BYTES > 8

enum { BAND_ROWS = 32, BYTES_AHEAD = 2 * CM_CACHE_LINE };

typedef VECTOR_OF(int16_t, VECTOR_BYTES) SignedShorts;
typedef VECTOR_OF(int32_t, VECTOR_BYTES) SignedInts;

/* A cell's place is its row in the band times CM_BOX_WIDTH, plus its column. A key has a value in
 * its high half and a place in its low one, so the least is the first of the least values. */
typedef struct {
  SignedInts min_keys, max_keys; /* the second of inverted values */
  Ints sums;
  Longs squares, upper_squares; /* as in NarrowLanes */
} BoxLanes;

SPECIALIZED int box_bias(CmType type) {
  return type == CM_UINT16 ? 0x8000 : 0;
}

SPECIALIZED Shorts load_biased(const char *cells, CmType type) {
  Bytes loaded = cm_type_size(type) == 1 ? load_widened(cells, type) : *(const Bytes *)cells;
  return (Shorts)loaded ^ (uint16_t)box_bias(type);
}

SPECIALIZED Shorts lane_numbers(void) {
  Shorts numbers;
  for (int lane = 0; lane < SHORTS; lane++)
    numbers[lane] = (uint16_t)lane;
  return numbers;
}

typedef struct {
  int x;
  Shorts columns;
  SignedShorts inside; /* its columns that are in the box and in no strip before it */
} Strip;

/* The last strip steps back into the box, where that has room for one. */
SPECIALIZED Strip strip_from(int done, int width) {
  Strip strip = {.x = (int)cm_min(done, cm_max(width - SHORTS, 0))};
  strip.columns = lane_numbers() + (uint16_t)strip.x;
  SignedShorts columns = (SignedShorts)strip.columns;
  strip.inside = (columns >= (int16_t)done) & (columns < (int16_t)width);
  return strip;
}

SPECIALIZED Shorts choose(SignedShorts condition, Shorts a, Shorts b) {
  return (a & (Shorts)condition) | (b & ~(Shorts)condition);
}

SPECIALIZED SignedInts least_ints(SignedInts a, SignedInts b) {
  SignedInts less = a < b;
  return (a & less) | (b & ~less);
}

SPECIALIZED void add_keys(SignedInts *keys, Shorts values, Shorts places, SignedShorts inside) {
  Bytes first, second;
  zip((Bytes)(places | ~(Shorts)inside), (Bytes)choose(inside, values, (Shorts){0} + INT16_MAX), 2,
      &first, &second);
  *keys = least_ints(*keys, least_ints((SignedInts)first, (SignedInts)second));
}

SPECIALIZED void add_strip(BoxLanes *lanes, CmType type, const char *cells, int64_t stride,
                           int rows, Shorts places, SignedShorts inside) {
  Shorts min = (Shorts){0} + INT16_MAX, max = ~min, min_places = places, max_places = places;
  for (int row = 0; row < rows; row++, cells += stride, places += CM_BOX_WIDTH) {
    cm_fetch(cells + BYTES_AHEAD, 1);
    Shorts values = load_biased(cells, type);
    min_places = choose((SignedShorts)values < (SignedShorts)min, places, min_places);
    max_places = choose((SignedShorts)values > (SignedShorts)max, places, max_places);
    min = signed_min(min, values);
    max = signed_max(max, values);
    values &= (Shorts)inside;
    lanes->sums += paired_products(values, (Shorts){0} + 1);
    Longs squares = (Longs)paired_products(values, values);
    lanes->squares += squares;
    lanes->upper_squares += squares >> 32;
  }
  add_keys(&lanes->min_keys, min, min_places, inside);
  add_keys(&lanes->max_keys, ~max, max_places, inside);
}

SPECIALIZED int32_t least_key(SignedInts keys) {
  int32_t least = INT32_MAX;
  FOR_EACH(lane, VECTOR_BYTES / 4) {
    least = keys[lane] < least ? keys[lane] : least;
  }
  return least;
}

SPECIALIZED BoxLanes read_band(CmType type, const char *cells, int64_t stride, int width,
                               int rows) {
  BoxLanes lanes = {.min_keys = (SignedInts){0} + INT32_MAX,
                    .max_keys = (SignedInts){0} + INT32_MAX};
  for (int done = 0; done < width; done += SHORTS) {
    Strip strip = strip_from(done, width);
    add_strip(&lanes, type, cells + strip.x * (int64_t)cm_type_size(type), stride, rows,
              strip.columns, strip.inside);
  }
  return lanes;
}

SPECIALIZED CmCell cell_of_key(int32_t x, int32_t y, int32_t key) {
  return (CmCell){x + (uint16_t)key % CM_BOX_WIDTH, y + (uint16_t)key / CM_BOX_WIDTH};
}

SPECIALIZED void box_stats_of(CmType type, const CmView *view, const CmRegion *box,
                              CmTotals *totals) {
  const int64_t bias = box_bias(type), count = box->n_cells, bottom = (int64_t)box->y + box->height;
  int64_t sum = count * bias, squares = 0, min = INT64_MAX, inverted_max = INT64_MAX;
  for (int64_t y = box->y; y < bottom; y += BAND_ROWS) {
    BoxLanes lanes = read_band(type, cm_row_address(view, box->x, y), view->stride, box->width,
                               (int)cm_min(BAND_ROWS, bottom - y));
    int32_t min_key = least_key(lanes.min_keys), max_key = least_key(lanes.max_keys);
    if (min_key >> 16 < min) {
      min = min_key >> 16;
      totals->min_at = cell_of_key(box->x, (int32_t)y, min_key);
    }
    if (max_key >> 16 < inverted_max) {
      inverted_max = max_key >> 16;
      totals->max_at = cell_of_key(box->x, (int32_t)y, max_key);
    }
    sum += sum_of_ints(lanes.sums);
    squares += sum_of_squares(lanes.squares, lanes.upper_squares);
  }
  totals->count = count;
  totals->min.i = min + bias;
  totals->max.i = ~inverted_max + bias;
  totals->exact_sum = sum;
  totals->exact_squares = squares + bias * (2 * sum - count * bias);
}

static bool box_stats(const CmView *view, const CmRegion *box, CmTotals *totals) {
  int64_t rows_below = view->height - box->y - box->height;
  int64_t past_row = box->x + cm_max(box->width, SHORTS) - view->width;
  if (past_row * view->step > rows_below * view->stride) /* a lone strip would leave the frame */
    return false;
  if (view->type == CM_UINT8)
    box_stats_of(CM_UINT8, view, box, totals);
  else if (view->type == CM_INT8)
    box_stats_of(CM_INT8, view, box, totals);
  else if (view->type == CM_UINT16)
    box_stats_of(CM_UINT16, view, box, totals);
  else
    box_stats_of(CM_INT16, view, box, totals);
  return true;
}

#else

static bool box_stats(const CmView *view, const CmRegion *box, CmTotals *totals) {
  return false;
}

#endif

/* The moments of the same rectangles as in box.h, and the count of the cells that weigh. */
#pragma once

#include "cpu/routines/box.h"

#if VECTOR_BYTES > 8

SPECIALIZED int64_t wide_sum_of_ints(Ints ints) {
  int64_t sum = 0;
  FOR_EACH(lane, VECTOR_BYTES / 4) {
    sum += (int32_t)ints[lane];
  }
  return sum;
}

/* Sums over a strip of weight times 1, x, u, x², u (u + 1) / 2 and x u. There x is the lane, and u
 * counts the rows from 1 at the bottom, so that sums of sums take the place of products. Returns
 * the cells that weigh. */
SPECIALIZED int64_t weigh_strip(CmType type, const char *cells, int64_t stride, int rows,
                                SignedShorts inside, int16_t least, int64_t sums[CM_MOMENT_COUNT]) {
  _Static_assert(INT64_C(2) * SHORTS * SHORTS * BAND_ROWS << 15 <= INT64_C(1) << 31, "x² wraps");
  const int64_t bias = box_bias(type);
  const Shorts x = lane_numbers(), xx = x * x, zero = (Shorts){0} + (uint16_t)bias;
  Ints w = {0}, wu = {0}, wuu = {0}, wx = {0}, wxu = {0}, wxx = {0};
  Shorts count = {0};
  for (int row = 0; row < rows; row++, cells += stride) {
    Shorts values = load_biased(cells, type);
    SignedShorts weighs = inside & ((SignedShorts)values >= least);
    count -= (Shorts)weighs;
    values = choose(weighs, values, zero);
    w += paired_products(values, (Shorts){0} + 1);
    wu += w;
    wuu += wu;
    wx += paired_products(values, x);
    wxu += wx;
    wxx += paired_products(values, xx);
  }
  const int64_t xs = SHORTS * (SHORTS - 1) / 2, us = rows * (rows + 1) / 2;
  sums[CM_W] = wide_sum_of_ints(w) + bias * SHORTS * rows;
  sums[CM_WX] = wide_sum_of_ints(wx) + bias * xs * rows;
  sums[CM_WY] = wide_sum_of_ints(wu) + bias * SHORTS * us;
  sums[CM_WXX] = wide_sum_of_ints(wxx) + bias * (xs * (2 * SHORTS - 1) / 3) * rows;
  sums[CM_WYY] = wide_sum_of_ints(wuu) + bias * SHORTS * (us * (rows + 2) / 3);
  sums[CM_WXY] = wide_sum_of_ints(wxu) + bias * xs * us;
  return sum_of_ints(paired_products(count, (Shorts){0} + 1));
}

SPECIALIZED void box_weights_of(CmType type, const CmView *view, const CmRegion *box, int64_t least,
                                CmTotals *totals) {
  const int64_t bottom = (int64_t)box->y + box->height;
  for (int64_t y = box->y; y < bottom; y += BAND_ROWS) {
    int rows = (int)cm_min(BAND_ROWS, bottom - y);
    CmInt128 band[CM_MOMENT_COUNT] = {0}; /* about the cell below its left column */
    for (int done = 0; done < box->width; done += SHORTS) {
      Strip strip = strip_from(done, box->width);
      int64_t x = strip.x, sums[CM_MOMENT_COUNT];
      totals->count_above +=
          weigh_strip(type, cm_row_address(view, box->x + x, y), view->stride, rows, strip.inside,
                      (int16_t)(least - box_bias(type)), sums);
      band[CM_W] += sums[CM_W];
      band[CM_WX] += sums[CM_WX] + x * sums[CM_W];
      band[CM_WXX] += sums[CM_WXX] + x * (2 * sums[CM_WX] + x * sums[CM_W]);
      band[CM_WY] -= sums[CM_WY];
      band[CM_WYY] += 2 * sums[CM_WYY] - sums[CM_WY];
      band[CM_WXY] -= sums[CM_WXY] + x * sums[CM_WY];
    }
    cm_moments_move(band, box->x, y + rows);
    for (int i = 0; i < CM_MOMENT_COUNT; i++)
      totals->exact_moments[i] += band[i];
  }
}

static void box_weights(const CmView *view, const CmRegion *box, int64_t least, CmTotals *totals) {
  if (view->type == CM_UINT8)
    box_weights_of(CM_UINT8, view, box, least, totals);
  else if (view->type == CM_INT8)
    box_weights_of(CM_INT8, view, box, least, totals);
  else if (view->type == CM_UINT16)
    box_weights_of(CM_UINT16, view, box, least, totals);
  else
    box_weights_of(CM_INT16, view, box, least, totals);
}

#else

static void box_weights(const CmView *view, const CmRegion *box, int64_t least, CmTotals *totals) {}

#endif

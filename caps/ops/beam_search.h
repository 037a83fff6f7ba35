/* The search for a region's beam, which docs/beam.md describes. It is a row of passes. A back end
 * sums the cells that the search names, hands the sums to cm_beam_advance(), and goes on until the
 * search has ended. */
#pragma once

#include <math.h>

#include "caps/region.h"

CM_BEGIN_DECLS

typedef enum {
  CM_BEAM_EDGE,
  CM_BEAM_UNLIT,
  CM_BEAM_GUESS,
  CM_BEAM_OUTSIDE,
  CM_BEAM_WINDOW,
  CM_BEAM_FOUND,
  CM_BEAM_NONE,
} CmBeamStage;

/* Of a pass, where w is a value less the level, and x and y count from the origin. */
typedef struct {
  double count, ww, w, wx, wy, wxx, wyy, wxy;
} CmBeamSums;

/* A centroid, and the variances about it. */
typedef struct {
  double x, y, xx, yy, xy, major, minor;
} CmBeamSpot;

/* A rectangle about a point: its first axis, and how far it reaches along and across that. */
typedef struct {
  double x, y, cosine, sine, along, across;
} CmBeamWindow;

/* Of the values of a pass. */
typedef struct {
  double count, mean, deviation;
} CmBeamSample;

typedef struct {
  CmBeamStage stage;
  int32_t round; /* within the stage */
  /* The pass takes the valid values from `low` to `high` in the runs of cm_beam_runs(). */
  double low, high, level;
  CmCell origin;
  bool whole_margin; /* the corners had too few cells */
  CmBeamSample edge;
  double noise;
  CmBeamSpot spot;
  CmBeamWindow window;
} CmBeamSearch;

/* From `first` up to `end`. */
typedef struct {
  int32_t first, end;
} CmBeamRun;

enum { CM_BEAM_MOST_GUESSES = 3, CM_BEAM_MOST_WINDOWS = 24 };

/* Numbers that differ by less, relatively, are taken as equal. Bounds give way by as much, or
 * rounding would decide over the cells that lie on them. */
#define CM_BEAM_ROUNDING 1e-9

CM_SHARED CmBeamSearch cm_beam_begin(const CmRegion *region) {
  CmBeamSearch search = {region->form == CM_REGION_LIST ? CM_BEAM_NONE : CM_BEAM_EDGE,
                         0,
                         -INFINITY,
                         INFINITY,
                         0,
                         {region->x + region->width / 2, region->y + region->height / 2},
                         false,
                         {0, 0, 0},
                         0,
                         {0, 0, 0, 0, 0, 0, 0},
                         {0, 0, 0, 0, 0, 0}};
  return search;
}

CM_SHARED double cm_beam_diameter(double variance) {
  return variance > 0 ? 4 * sqrt(variance) : 0;
}

CM_SHARED bool cm_beam_is_round(const CmBeamSpot *spot) {
  return spot->major - spot->minor <= CM_BEAM_ROUNDING * (spot->major + 1);
}

CM_SHARED int32_t cm_beam_corner(int32_t size) {
  int32_t corner = (int32_t)(size * 0.035);
  return corner > 0 ? corner : 1;
}

/* Narrows the range of t to where |slope t + offset| <= reach. */
CM_SHARED void cm_beam_narrow(double slope, double offset, double reach, double *from, double *to) {
  if (fabs(slope) < 1e-30) {
    *to = fabs(offset) <= reach ? *to : -INFINITY;
    return;
  }
  double a = (-reach - offset) / slope, b = (reach - offset) / slope;
  *from = fmax(*from, fmin(a, b));
  *to = fmin(*to, fmax(a, b));
}

/* The cells of one row of a box, or of one column, whose centres lie in a window. */
CM_SHARED CmBeamRun cm_beam_window_run(const CmBeamWindow *window, const CmRegion *box,
                                       int32_t line, bool column) {
  double cosine = column ? window->sine : window->cosine;
  double sine = column ? window->cosine : window->sine;
  double middle = column ? window->y : window->x, apart = line - (column ? window->x : window->y);
  double from = -INFINITY, to = INFINITY;
  cm_beam_narrow(cosine, sine * apart, window->along, &from, &to);
  cm_beam_narrow(-sine, cosine * apart, window->across, &from, &to);
  from = fmax(ceil(middle + from), column ? (double)box->y : box->x);
  to = fmin(floor(middle + to) + 1, column ? (double)box->y + box->height : box->x + box->width);
  CmBeamRun run = {from < to ? (int32_t)from : 0, from < to ? (int32_t)to : 0};
  return run;
}

/* The two runs of a row that the next pass reads. Either may be empty. */
CM_SHARED void cm_beam_runs(const CmBeamSearch *search, const CmRegion *box, int32_t y,
                            CmBeamRun runs[2]) {
  CmBeamRun row = {box->x, box->x + box->width}, none = {0, 0};
  runs[0] =
      search->stage >= CM_BEAM_OUTSIDE ? cm_beam_window_run(&search->window, box, y, false) : row;
  runs[1] = none;
  if (search->stage == CM_BEAM_OUTSIDE) {
    runs[1].first = runs[0].end > row.first ? runs[0].end : row.first;
    runs[1].end = row.end;
    runs[0].end = runs[0].first;
    runs[0].first = row.first;
  }
  if (search->stage > CM_BEAM_EDGE)
    return;
  int32_t width = cm_beam_corner(box->width), height = cm_beam_corner(box->height);
  bool at_edge = y < box->y + height || y >= box->y + box->height - height;
  if (!at_edge && !search->whole_margin) {
    runs[0] = none;
  } else if (at_edge != search->whole_margin && box->width > 1) {
    runs[0].end = row.first + width;
    runs[1].first = row.end - width;
    runs[1].end = row.end;
  }
}

/* Adds the sums of a row that lies `y` from the origin; those that hold y are not read. */
CM_SHARED void cm_beam_add_row(CmBeamSums *sums, const CmBeamSums *row, double y) {
  sums->count += row->count;
  sums->ww += row->ww;
  sums->w += row->w;
  sums->wx += row->wx;
  sums->wxx += row->wxx;
  sums->wy += row->w * y;
  sums->wyy += row->w * y * y;
  sums->wxy += row->wx * y;
}

CM_SHARED CmBeamSpot cm_beam_spot(const CmBeamSums *sums, CmCell origin) {
  double share = 1 / sums->w, x = sums->wx * share, y = sums->wy * share;
  double xx = sums->wxx * share - x * x, yy = sums->wyy * share - y * y;
  double xy = sums->wxy * share - x * y, mean = (xx + yy) / 2, half = (xx - yy) / 2;
  double radius = sqrt(half * half + xy * xy);
  CmBeamSpot spot = {origin.x + x, origin.y + y, xx, yy, xy, mean + radius, mean - radius};
  return spot;
}

/* So many diameters each way, along the spot's axes. */
CM_SHARED CmBeamWindow cm_beam_window(const CmBeamSpot *spot, double diameters) {
  bool wide = spot->xx >= spot->yy, round = cm_beam_is_round(spot);
  double x = round ? 1 : wide ? spot->major - spot->yy : spot->xy;
  double y = round ? 0 : wide ? spot->xy : spot->major - spot->xx;
  double length = sqrt(x * x + y * y), half = diameters / 2 + CM_BEAM_ROUNDING;
  CmBeamWindow window = {spot->x,
                         spot->y,
                         x / length,
                         y / length,
                         half * fmax(cm_beam_diameter(spot->major), 1.0),
                         half * fmax(cm_beam_diameter(spot->minor), 1.0)};
  return window;
}

/* Whether the light covers `share` of the area that a Gaussian of the spot's widths would. */
CM_SHARED bool cm_beam_fills(const CmBeamSpot *spot, double power, double squares, double share) {
  double area = 4 * M_PI * sqrt((spot->major + 1.0 / 12) * (spot->minor + 1.0 / 12));
  return power * power >= share * area * squares;
}

CM_SHARED void cm_beam_enter(CmBeamSearch *search, CmBeamStage stage) {
  search->stage = stage;
  search->round = 0;
}

CM_SHARED CmBeamSample cm_beam_sample(const CmBeamSearch *search, const CmBeamSums *sums) {
  double mean = sums->w / sums->count;
  CmBeamSample sample = {sums->count, search->level + mean,
                         sqrt(fmax(sums->ww / sums->count - mean * mean, 0.0))};
  return sample;
}

/* A mean that dwarfs the deviation costs it digits, so the edge is then read once more. */
CM_SHARED void cm_beam_take_edge(CmBeamSearch *search, const CmRegion *box,
                                 const CmBeamSums *sums) {
  double corners = 4.0 * cm_beam_corner(box->width) * cm_beam_corner(box->height);
  if (!search->whole_margin && sums->count < fmax(corners / 2, 32.0)) {
    search->whole_margin = true;
    return;
  }
  CmBeamSample edge = search->edge = cm_beam_sample(search, sums);
  search->level = edge.mean;
  if (edge.count > 0 && search->round++ == 0 && 500 * edge.deviation < fabs(edge.mean))
    return;
  search->high = edge.mean + 3 * (1 + CM_BEAM_ROUNDING) * edge.deviation;
  cm_beam_enter(search, edge.count > 0 ? CM_BEAM_UNLIT : CM_BEAM_NONE);
}

CM_SHARED void cm_beam_raise_threshold(CmBeamSearch *search) {
  search->low = search->level + (3 << search->round) * (1 - CM_BEAM_ROUNDING) * search->noise;
}

CM_SHARED void cm_beam_take_unlit(CmBeamSearch *search, const CmBeamSums *sums) {
  CmBeamSample unlit = cm_beam_sample(search, sums);
  search->level = unlit.mean;
  search->noise = unlit.deviation;
  search->high = INFINITY;
  cm_beam_enter(search, unlit.count > 0 ? CM_BEAM_GUESS : CM_BEAM_NONE);
  cm_beam_raise_threshold(search);
}

CM_SHARED void cm_beam_aim(CmBeamSearch *search) {
  search->window = cm_beam_window(&search->spot, search->stage == CM_BEAM_OUTSIDE ? 2 : 3);
  search->origin.x = (int32_t)search->spot.x;
  search->origin.y = (int32_t)search->spot.y;
}

/* The beam's wings count among the unlit cells, and raise their mean. The cells around the beam
 * have a better one, as far as they are the same noise as the edge. */
CM_SHARED void cm_beam_take_outside(CmBeamSearch *search, const CmBeamSums *sums) {
  CmBeamSample edge = search->edge, outside = cm_beam_sample(search, sums);
  if (outside.count >= edge.count && edge.deviation > 0) {
    double apart = fmax(fabs(outside.mean - edge.mean), fabs(outside.deviation - edge.deviation));
    double errors = apart * sqrt(edge.count) / edge.deviation;
    search->level += fmin(fmax(2 - errors / 3, 0.0), 1.0) * (outside.mean - search->level);
  }
  cm_beam_enter(search, CM_BEAM_WINDOW);
  cm_beam_aim(search);
}

/* Around a small beam in a large frame, peaks of noise outweigh it until the threshold rises. */
CM_SHARED void cm_beam_take_guess(CmBeamSearch *search, const CmBeamSums *sums) {
  if (++search->round < CM_BEAM_MOST_GUESSES &&
      !cm_beam_fills(&search->spot, sums->w, sums->ww, 0.15)) {
    cm_beam_raise_threshold(search);
    return;
  }
  search->low = -INFINITY;
  cm_beam_enter(search, CM_BEAM_OUTSIDE);
  cm_beam_aim(search);
}

/* Tells a beam from noise, even light and hot pixels. */
CM_SHARED bool cm_beam_is_one(const CmBeamSearch *search, const CmRegion *box,
                              const CmBeamSums *sums) {
  const CmBeamSpot *spot = &search->spot;
  double of_noise = sums->count * search->noise * search->noise;
  return sums->w * sums->w > 25 * of_noise && cm_beam_diameter(spot->major) >= 2 &&
         cm_beam_diameter(spot->xx) < box->width && cm_beam_diameter(spot->yy) < box->height &&
         cm_beam_fills(spot, sums->w, sums->ww - of_noise, 0.02);
}

CM_SHARED bool cm_beam_has_settled(const CmBeamSpot *a, const CmBeamSpot *b) {
  return fabs(a->x - b->x) < 1 && fabs(a->y - b->y) < 1 &&
         fabs(cm_beam_diameter(a->major) - cm_beam_diameter(b->major)) < 1 &&
         fabs(cm_beam_diameter(a->minor) - cm_beam_diameter(b->minor)) < 1;
}

/* Whether a pass gave moments to go on with. Sums that left the range of a double do not. */
CM_SHARED bool cm_beam_is_spot(const CmBeamSpot *spot, const CmRegion *box,
                               const CmBeamSums *sums) {
  return sums->w > 0 && sums->ww > 1e-280 && sums->ww < 1e280 &&
         spot->minor >= -CM_BEAM_ROUNDING * (spot->major + 1) && spot->x > box->x - 1 &&
         spot->x < box->x + box->width && spot->y > box->y - 1 && spot->y < box->y + box->height;
}

CM_SHARED void cm_beam_take_spot(CmBeamSearch *search, const CmRegion *box,
                                 const CmBeamSums *sums) {
  CmBeamSpot before = search->spot;
  search->spot = cm_beam_spot(sums, search->origin);
  if (!cm_beam_is_spot(&search->spot, box, sums))
    cm_beam_enter(search, CM_BEAM_NONE);
  else if (search->stage == CM_BEAM_GUESS)
    cm_beam_take_guess(search, sums);
  else if (++search->round < CM_BEAM_MOST_WINDOWS && !cm_beam_has_settled(&before, &search->spot))
    cm_beam_aim(search);
  else
    cm_beam_enter(search, cm_beam_is_one(search, box, sums) ? CM_BEAM_FOUND : CM_BEAM_NONE);
}

/* Every stage takes a bounded number of passes. At the end, `window` is that of the last. */
CM_SHARED void cm_beam_advance(CmBeamSearch *search, const CmRegion *box, const CmBeamSums *sums) {
  if (search->stage == CM_BEAM_EDGE)
    cm_beam_take_edge(search, box, sums);
  else if (search->stage == CM_BEAM_UNLIT)
    cm_beam_take_unlit(search, sums);
  else if (search->stage == CM_BEAM_OUTSIDE)
    cm_beam_take_outside(search, sums);
  else
    cm_beam_take_spot(search, box, sums);
}

CM_END_DECLS

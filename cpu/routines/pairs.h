/* Distances between points, and their gaps to a reference's. */
#pragma once

#include <float.h>

#include "cpu/routines/loops.h"

static void distances(const CmPoints *points, int64_t i, int64_t j, int length,
                      double *restrict squares) {
  memset(squares, 0, (size_t)length * sizeof *squares);
  for (int64_t axis = 0; axis < points->dimensions; axis++) {
    const double *restrict along = (const double *)points->coordinates + axis * points->stride;
    double own = along[i], edge = points->box ? points->box[axis] : 0;
    if (points->box) {
      for (int k = 0; k < length; k++) {
        double apart = along[j + k] - own;
        apart -= edge * rint(apart * (1 / edge));
        squares[k] += apart * apart;
      }
    } else {
      for (int k = 0; k < length; k++)
        squares[k] += (along[j + k] - own) * (along[j + k] - own);
    }
  }
  for (int k = 0; k < length; k++)
    squares[k] = sqrt(squares[k]);
}

static CmGaps gaps(const double *restrict own, const double *restrict references, int length,
                   double lower, double upper, double *restrict out) {
  int64_t pairs = 0, largest = 0; /* the bits of doubles from 0 up are in order, and above -1's */
  for (int k = 0; k < length; k++) {
    bool used = (fabs(own[k]) <= DBL_MAX) & (references[k] > lower) & (references[k] < upper);
    CmValue gap = {.f = used ? fabs(own[k] - references[k]) : -1};
    out[k] = gap.f;
    pairs += gap.i >= 0;
    largest = gap.i > largest ? gap.i : largest;
  }
  double lanes[LANES] = {0};
  int k = 0;
  for (; k + LANES <= length; k += LANES) {
    FOR_EACH(lane, LANES) {
      lanes[lane] += out[k + lane] > 0 ? out[k + lane] * out[k + lane] : 0;
    }
  }
  double squares = sum_of_lanes(lanes);
  for (; k < length; k++)
    squares += out[k] > 0 ? out[k] * out[k] : 0;
  return (CmGaps){(int)pairs, squares, (CmValue){.i = largest}.f};
}

typedef struct {
  const float *x, *y, *z;
  float own_x, own_y, own_z;
} FloatRow;

SPECIALIZED FloatRow float_row(const CmPoints *points, int64_t i, int64_t j) {
  const float *x = points->coordinates, *y = x + points->stride, *z = y + points->stride;
  return (FloatRow){x + j, y + j, z + j, x[i], y[i], z[i]};
}

SPECIALIZED float float_distance(const FloatRow *row, int k) {
  float x = row->x[k] - row->own_x, y = row->y[k] - row->own_y, z = row->z[k] - row->own_z;
  return sqrtf(x * x + y * y + z * z);
}

/* The points are padded, so the last lanes read past the run and are then set to 0. The roots have
 * a loop of their own, in which little waits for them. */
static CmGaps float_pairs(const CmPoints *points, const CmPoints *references, int64_t i, int64_t j,
                          int length, float *restrict out) {
  const FloatRow own = float_row(points, i, j), reference = float_row(references, i, j);
  const int padded = (length + LANES - 1) / LANES * LANES;
  for (int k = 0; k < padded; k++)
    out[k] = float_distance(&own, k) - float_distance(&reference, k);
  for (int k = length; k < padded; k++)
    out[k] = 0;
  float squares[LANES] = {0}, largest[LANES] = {0};
  for (float *gaps = out; gaps < out + padded; gaps += LANES) {
    FOR_EACH(lane, LANES) {
      float gap = gaps[lane] = fabsf(gaps[lane]);
      squares[lane] += gap * gap;
      largest[lane] = gap > largest[lane] ? gap : largest[lane];
    }
  }
  double widened[LANES];
  int32_t most = 0;
  FOR_EACH(lane, LANES) {
    int32_t bits;
    memcpy(&bits, &largest[lane], sizeof bits);
    most = bits > most ? bits : most;
    widened[lane] = squares[lane];
  }
  memcpy(largest, &most, sizeof most);
  return (CmGaps){length, sum_of_lanes(widened), largest[0]};
}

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

SPECIALIZED float float_square(const FloatRow *row, int k) {
  float x = row->x[k] - row->own_x, y = row->y[k] - row->own_y, z = row->z[k] - row->own_z;
  return x * x + y * y + z * z;
}

/* The same bits as sqrtf(), but made by the multipliers while the divider is busy: an estimate, a
 * Newton step, and Markstein's correction. That rounds rightly unless its remainder underflows. */
SPECIALIZED void take_roots_aside(float values[LANES]) {
#ifdef __AVX512F__
  __m512 square = _mm512_loadu_ps(values), root;
  if (__builtin_expect(_mm512_cmplt_ps_mask(square, _mm512_set1_ps(0x1p-100F)), 0)) {
    root = _mm512_sqrt_ps(square);
  } else {
    __m512 inverse = _mm512_rsqrt14_ps(square), half = inverse * 0.5F;
    root = square * inverse;
    __m512 error = _mm512_fnmadd_ps(root, half, _mm512_set1_ps(0.5F));
    root = _mm512_fmadd_ps(root, error, root);
    half = _mm512_fmadd_ps(half, error, half);
    root = _mm512_fmadd_ps(_mm512_fnmadd_ps(root, root, square), half, root);
  }
  _mm512_storeu_ps(values, root);
#else
  FOR_EACH(lane, LANES) {
    values[lane] = sqrtf(values[lane]);
  }
#endif
}

typedef struct {
  FloatRow own, reference;
  float squares[LANES], largest[LANES];
} FloatGaps;

/* The points are padded, so lanes may read past the `used` ones. Their gaps are 0. */
SPECIALIZED void add_float_gaps(FloatGaps *gaps, int k, int used, bool aside, float *restrict out) {
  float references[LANES];
  FOR_EACH(lane, LANES) {
    float square = float_square(&gaps->reference, k + lane);
    references[lane] = aside ? square : sqrtf(square);
  }
  if (aside)
    take_roots_aside(references);
  FOR_EACH(lane, LANES) {
    float gap = fabsf(sqrtf(float_square(&gaps->own, k + lane)) - references[lane]);
    gap = out[k + lane] = lane < used ? gap : 0;
    gaps->squares[lane] += gap * gap;
    gaps->largest[lane] = gap > gaps->largest[lane] ? gap : gaps->largest[lane];
  }
}

/* With one root in four taken aside, the divider and the multipliers end together. */
static CmGaps float_pairs(const CmPoints *points, const CmPoints *references, int64_t i, int64_t j,
                          int length, float *restrict out) {
  FloatGaps gaps = {.own = float_row(points, i, j), .reference = float_row(references, i, j)};
  int k = 0;
  for (; k + 2 * LANES <= length; k += 2 * LANES) {
    add_float_gaps(&gaps, k, LANES, false, out);
    add_float_gaps(&gaps, k + LANES, LANES, true, out);
  }
  for (; k < length; k += LANES)
    add_float_gaps(&gaps, k, length - k, false, out);
  double widened[LANES];
  int32_t most = 0;
  FOR_EACH(lane, LANES) {
    int32_t bits;
    memcpy(&bits, &gaps.largest[lane], sizeof bits);
    most = bits > most ? bits : most;
    widened[lane] = gaps.squares[lane];
  }
  float largest;
  memcpy(&largest, &most, sizeof most);
  return (CmGaps){length, sum_of_lanes(widened), largest};
}

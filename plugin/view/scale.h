/* A range of values laid along an axis or a colour bar, and its tick marks. */
#pragma once

#include "plugin/view/style.h"

G_BEGIN_DECLS

typedef struct {
  double low, high; /* finite, and low < high */
  CmCurve curve;
  bool whole; /* the values are whole numbers, so the ticks are too */
} CmScale;

/* Widens a range that is empty, and takes 0 to 1 for one that is not finite. */
CmScale cm_scale_new(double low, double high, CmCurve curve, bool whole);

/* A linear scale with some room beyond both ends, for a plot of values between them. */
CmScale cm_scale_around(double low, double high);

/* Where a fraction of the range, or a value, lies once the curve is applied. 0 is the low end. */
double cm_scale_bend(const CmScale *scale, double fraction);
double cm_scale_position(const CmScale *scale, double value);

enum { CM_MOST_TICKS = 32, CM_NUMBER_SIZE = 40 };

typedef struct {
  double position;
  char text[CM_NUMBER_SIZE];
} CmTick;

/* Round values whose positions lie at least `spacing` apart. Returns how many. */
int cm_scale_ticks(const CmScale *scale, double spacing, CmTick ticks[CM_MOST_TICKS]);

/* A number as print sets it, in any locale. */
void cm_number_text(char text[CM_NUMBER_SIZE], double value, int digits);

G_END_DECLS

#include "plugin/view/scale.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Ends within this keep their difference finite, and a span above its inverse keeps its own. */
static const double largest = DBL_MAX / 4;

GstCudaMatrixScale gst_cuda_matrix_scale_new(double low, double high, GstCudaMatrixCurve curve,
                                             bool whole) {
  if (!isfinite(low) || !isfinite(high))
    return (GstCudaMatrixScale){0, 1, curve, whole};
  low = CLAMP(low, -largest, largest);
  high = CLAMP(high, -largest, largest);
  if (high - low < 1 / largest) {
    double room = whole ? fmax(1, fabs(low) * 1e-9) : fabs(low) > 1e-300 ? fabs(low) / 10 : 1;
    high = low + room;
    low -= low == 0 ? 0 : room;
  }
  return (GstCudaMatrixScale){low, high, curve, whole};
}

GstCudaMatrixScale gst_cuda_matrix_scale_around(double low, double high) {
  GstCudaMatrixScale scale =
      gst_cuda_matrix_scale_new(low, high, GST_CUDA_MATRIX_CURVE_LINEAR, false);
  double room = (scale.high - scale.low) / 16;
  return gst_cuda_matrix_scale_new(scale.low - room, scale.high + room,
                                   GST_CUDA_MATRIX_CURVE_LINEAR, false);
}

static double fraction_of(const GstCudaMatrixScale *scale, double value) {
  return (CLAMP(value, -largest, largest) - scale->low) / (scale->high - scale->low);
}

/* A log scale is log(1 + stretch * fraction): the true logarithm of a positive range of up to nine
 * decades. One that holds zero starts out linear, for one unit or a thousandth of the range. */
static double log_stretch(const GstCudaMatrixScale *scale) {
  double span = scale->high - scale->low;
  return fmin(1e9, scale->low > 0 ? span / scale->low : scale->whole ? span : 1e3);
}

double gst_cuda_matrix_scale_bend(const GstCudaMatrixScale *scale, double fraction) {
  if (scale->curve == GST_CUDA_MATRIX_CURVE_LINEAR || fraction < 0)
    return fraction;
  if (scale->curve == GST_CUDA_MATRIX_CURVE_SQRT)
    return sqrt(fraction);
  return log1p(log_stretch(scale) * fraction) / log1p(log_stretch(scale));
}

double gst_cuda_matrix_scale_position(const GstCudaMatrixScale *scale, double value) {
  return gst_cuda_matrix_scale_bend(scale, fraction_of(scale, value));
}

void gst_cuda_matrix_number_text(char text[GST_CUDA_MATRIX_NUMBER_SIZE], double value, int digits) {
  char format[16], plain[G_ASCII_DTOSTR_BUF_SIZE];
  g_snprintf(format, sizeof format, "%%.%dg", CLAMP(digits, 1, DBL_DECIMAL_DIG));
  g_ascii_formatd(plain, sizeof plain, format, fabs(value));
  const char *sign = value < 0 ? "−" : "";
  char *mark = strchr(plain, 'e');
  if (!mark) {
    g_snprintf(text, GST_CUDA_MATRIX_NUMBER_SIZE, "%s%s", sign, plain);
    return;
  }
  *mark = '\0';
  long exponent = strtol(mark + 1, NULL, 10);
  g_snprintf(text, GST_CUDA_MATRIX_NUMBER_SIZE, "%s%se%s%ld", sign, plain, exponent < 0 ? "−" : "",
             labs(exponent));
}

typedef struct {
  const GstCudaMatrixScale *scale;
  double spacing;
  GstCudaMatrixTick *ticks;
  int count;
} Ticks;

/* Adds a multiple of `step`, if it lies on the scale and clear of the ticks so far. */
static void offer_tick(Ticks *ticks, double value, double step) {
  double position = gst_cuda_matrix_scale_position(ticks->scale, value);
  if (!(position > -1e-9 && position < 1 + 1e-9) || ticks->count == GST_CUDA_MATRIX_MOST_TICKS)
    return;
  for (int i = 0; i < ticks->count; i++)
    if (fabs(position - ticks->ticks[i].position) < 0.999 * ticks->spacing)
      return;
  GstCudaMatrixTick *tick = &ticks->ticks[ticks->count++];
  tick->position = position;
  double magnitude = fmax(fabs(ticks->scale->low), fabs(ticks->scale->high));
  int digits = (int)(floor(log10(fmax(fabs(value), step))) - floor(log10(step))) + 1;
  gst_cuda_matrix_number_text(tick->text, value, magnitude < 1e6 ? MAX(digits, 6) : digits);
}

/* The least of 1, 2, 5, 10, 20 ... that is no smaller. */
static double round_step(double least) {
  double decade = pow(10, floor(log10(least)));
  double factor = least / decade;
  return decade * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static void offer_even_ticks(Ticks *ticks, double spacing) {
  const GstCudaMatrixScale *scale = ticks->scale;
  double step = round_step(fmax((scale->high - scale->low) * spacing, scale->whole ? 1 : DBL_MIN));
  double first = ceil(scale->low / step - 1e-9);
  for (int i = 0; i < GST_CUDA_MATRIX_MOST_TICKS; i++)
    offer_tick(ticks, (first + i) * step, step);
}

static void offer_decades(Ticks *ticks) {
  enum { DECADES = 10 };
  static const int factors[] = {1, 5, 2};
  offer_tick(ticks, 0, 1);
  for (size_t f = 0; f < G_N_ELEMENTS(factors); f++) {
    for (int i = 0; i < DECADES; i++) {
      double decade = pow(10, floor(log10(ticks->scale->high)) - i);
      if (decade >= (ticks->scale->whole ? 1 : DBL_MIN))
        offer_tick(ticks, factors[f] * decade, decade);
    }
  }
}

int gst_cuda_matrix_scale_ticks(const GstCudaMatrixScale *scale, double spacing,
                                GstCudaMatrixTick ticks[GST_CUDA_MATRIX_MOST_TICKS]) {
  Ticks found = {scale, CLAMP(spacing, 1.0 / (GST_CUDA_MATRIX_MOST_TICKS - 1), 0.5), ticks, 0};
  if (scale->curve != GST_CUDA_MATRIX_CURVE_LINEAR && scale->high > 10 * fabs(scale->low))
    offer_decades(&found);
  else
    offer_even_ticks(&found, found.spacing);
  if (found.count < 2 && scale->curve == GST_CUDA_MATRIX_CURVE_LINEAR) {
    /* One tick gives no scale: take the outermost of closer ones. */
    found = (Ticks){scale, found.spacing / 2.5, ticks, 0};
    offer_even_ticks(&found, found.spacing);
    if (found.count > 2) {
      ticks[1] = ticks[found.count - 1];
      found.count = 2;
    }
  }
  return found.count;
}

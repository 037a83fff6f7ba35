#include "plugin/view/raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void read_words(const CmView *view, const uint8_t *row, double *values) {
  for (int64_t x = 0; x < view->width; x++) {
    uint16_t word = *(const uint16_t *)(row + x * view->step);
    values[x] = (view->swapped ? GUINT16_SWAP_LE_BE(word) : word) >> view->shift;
  }
}

static void read_bytes(const CmView *view, const uint8_t *row, double *values) {
  for (int64_t x = 0; x < view->width; x++)
    values[x] = row[x * view->step];
}

#define READ_PLAIN(Type)                                                                           \
  for (int64_t x = 0; x < view->width; x++)                                                        \
    values[x] = ((const Type *)row)[x];                                                            \
  return true

/* False for the types that a double may round, or that C does not have. */
static bool read_plain(const CmView *view, const uint8_t *row, double *values) {
  switch (view->type) {
  case CM_UINT8:
    READ_PLAIN(uint8_t);
  case CM_INT8:
    READ_PLAIN(int8_t);
  case CM_UINT16:
    READ_PLAIN(uint16_t);
  case CM_INT16:
    READ_PLAIN(int16_t);
  case CM_UINT32:
    READ_PLAIN(uint32_t);
  case CM_INT32:
    READ_PLAIN(int32_t);
  case CM_FLOAT32:
    READ_PLAIN(float);
  case CM_FLOAT64:
    READ_PLAIN(double);
  default:
    return false;
  }
}

static bool read_quickly(const CmView *view, const uint8_t *row, double *values) {
  if (cm_view_is_plain(view))
    return read_plain(view, row, values);
  if (view->type != CM_UINT8 && view->type != CM_UINT16)
    return false;
  (view->type == CM_UINT8 ? read_bytes : read_words)(view, row, values);
  return true;
}

static void exclude(const uint8_t *bits, int64_t width, double *values) {
  for (int64_t byte = 0; byte < (width + 7) / 8; byte++)
    for (int64_t x = 8 * byte; bits[byte] && x < MIN(8 * byte + 8, width); x++)
      if (bits[byte] >> (x % 8) & 1)
        values[x] = NAN;
}

/* Invalid cells read as NaN. */
static void read_row(const CmCells *cells, int64_t y, double *values) {
  const CmView *view = &cells->view;
  if (!read_quickly(view, (const uint8_t *)view->data + y * view->stride, values)) {
    for (int64_t x = 0; x < view->width; x++) {
      CmValue value = cm_view_get(view, x, y);
      values[x] = cm_range_holds(view->type, &cells->valid, value)
                      ? cm_value_to_double(view->type, value)
                      : NAN;
    }
  } else if (!cells->valid.everything) {
    double low = cm_value_to_double(view->type, cells->valid.low);
    double high = cm_value_to_double(view->type, cells->valid.high);
    for (int64_t x = 0; x < view->width; x++)
      values[x] = (values[x] >= low) & (values[x] <= high) ? values[x] : NAN;
  }
  if (cells->excluded)
    exclude(cells->excluded + y * ((view->width + 7) / 8), view->width, values);
}

/* The rows of the frame that fall on one row of the raster, column by column. */
typedef struct {
  int64_t width;
  double *row, *totals, *counts;
  int *edges; /* the first column of each value of the raster, and the width */
  bool maximum;
} Band;

static void gather_rows(Band *band, const CmCells *cells, int64_t top, int64_t bottom) {
  double *restrict totals = band->totals, *restrict counts = band->counts;
  for (int64_t x = 0; x < band->width; x++) {
    totals[x] = band->maximum ? -INFINITY : 0;
    counts[x] = 0;
  }
  for (int64_t y = top; y < bottom; y++) {
    read_row(cells, y, band->row);
    const double *row = band->row;
    if (band->maximum) {
      for (int64_t x = 0; x < band->width; x++)
        totals[x] = row[x] > totals[x] ? row[x] : totals[x];
      continue;
    }
    for (int64_t x = 0; x < band->width; x++) {
      totals[x] += isnan(row[x]) ? 0 : row[x];
      counts[x] += isnan(row[x]) ? 0 : 1;
    }
  }
}

static void merge_columns(const Band *band, int width, double *values) {
  const int *edges = band->edges;
  for (int i = 0; band->maximum && i < width; i++) {
    double greatest = band->totals[edges[i]];
    for (int x = edges[i] + 1; x < edges[i + 1]; x++)
      greatest = MAX(greatest, band->totals[x]);
    values[i] = isinf(greatest) ? NAN : greatest;
  }
  for (int i = 0; !band->maximum && i < width; i++) {
    double total = band->totals[edges[i]], count = band->counts[edges[i]];
    for (int x = edges[i] + 1; x < edges[i + 1]; x++) {
      total += band->totals[x];
      count += band->counts[x];
    }
    values[i] = total / count;
  }
}

static void note_extremes(CmRaster *raster, const double *values) {
  /* Several at a time, since each comparison waits for the one before it. */
  enum { LANES = 4 };
  double least[LANES], greatest[LANES];
  bool invalid = false;
  for (int lane = 0; lane < LANES; lane++) {
    least[lane] = raster->least;
    greatest[lane] = raster->greatest;
  }
  for (int x = 0; x < raster->width; x += LANES) {
    for (int lane = 0; lane < LANES; lane++) {
      double value = values[MIN(x + lane, raster->width - 1)];
      least[lane] = value < least[lane] ? value : least[lane];
      greatest[lane] = value > greatest[lane] ? value : greatest[lane];
      invalid |= isnan(value);
    }
  }
  for (int lane = 0; lane < LANES; lane++) {
    raster->least = fmin(raster->least, least[lane]);
    raster->greatest = fmax(raster->greatest, greatest[lane]);
  }
  raster->any_invalid |= invalid;
}

static bool resize(CmRaster *raster, int width, int height) {
  size_t count = (size_t)width * (size_t)height;
  if (count > raster->capacity) {
    g_free(raster->values);
    raster->values = g_try_new(double, count);
    raster->capacity = raster->values ? count : 0;
  }
  raster->width = width;
  raster->height = height;
  return raster->values != NULL;
}

bool cm_raster_read(CmRaster *raster, const CmCells *cells, int width, int height,
                    CmShrink shrink) {
  const CmView *view = &cells->view;
  g_autofree double *rows = g_try_new(double, 3 * (size_t)view->width);
  if (!rows || !resize(raster, (int)MIN(width, view->width), (int)MIN(height, view->height)))
    return false;
  g_autofree int *edges = g_new(int, raster->width + 1);
  for (int i = 0; i <= raster->width; i++)
    edges[i] = (int)((i * view->width + raster->width / 2) / raster->width);
  Band band = {view->width,
               rows,
               rows + view->width,
               rows + 2 * view->width,
               edges,
               shrink == CM_SHRINK_MAX};

  raster->least = INFINITY;
  raster->greatest = -INFINITY;
  raster->whole = !cm_type_is_float(view->type);
  raster->any_invalid = false;
  int64_t top = 0;
  for (int y = 0; y < raster->height; y++) {
    double *values = raster->values + (size_t)y * (size_t)raster->width;
    int64_t bottom = ((y + 1) * view->height + raster->height / 2) / raster->height;
    if (bottom == top + 1 && raster->width == view->width) {
      read_row(cells, top, values);
    } else {
      gather_rows(&band, cells, top, bottom);
      merge_columns(&band, raster->width, values);
    }
    note_extremes(raster, values);
    top = bottom;
  }
  return true;
}

void cm_raster_clear(CmRaster *raster) {
  g_free(raster->values);
  *raster = (CmRaster){0};
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Narrows a range to the percentiles of a sample. Golden-ratio steps meet no row or column twice
 * in a pattern. The range stays where nearly all values are equal. */
static void saturate(const CmRaster *raster, double percent, double *low, double *high) {
  enum { SAMPLES = 1 << 14 };
  const double golden = 0.6180339887498949;
  size_t total = (size_t)raster->width * (size_t)raster->height, count = 0;
  g_autofree double *sample = g_new(double, SAMPLES);
  for (size_t i = 0; i < MIN(total, SAMPLES); i++) {
    double place = (double)i * golden;
    sample[count] =
        raster->values[total <= SAMPLES ? i : (size_t)((place - floor(place)) * (double)total)];
    count += !isnan(sample[count]);
  }
  qsort(sample, count, sizeof *sample, compare_doubles);
  size_t beyond = (size_t)((double)count * percent / 100);
  if (beyond > 0 && sample[beyond] < sample[count - 1 - beyond]) {
    *low = sample[beyond];
    *high = sample[count - 1 - beyond];
  }
}

CmScale cm_raster_scale(const CmRaster *raster, const CmStyle *style) {
  double low = raster->least, high = raster->greatest;
  if (style->saturate > 0)
    saturate(raster, style->saturate, &low, &high);
  if (style->colours == CM_COLOURS_DIVERGING) {
    high = fmax(fabs(low), fabs(high));
    low = -high;
  }
  low = isfinite(style->min) ? style->min : low;
  high = isfinite(style->max) ? style->max : high;
  /* A fixed end stays where it is, also if the frame lies wholly beyond it. */
  if (!(low < high && isfinite(high - low)) && isfinite(style->min) != isfinite(style->max)) {
    low = isfinite(style->min) ? low : high - fmax(1, fabs(high));
    high = isfinite(style->max) ? high : low + fmax(1, fabs(low));
  }
  return cm_scale_new(low, high, style->curve, raster->whole && high - low >= 1);
}

/* The value under a pixel's centre. */
static int value_at(int64_t pixel, int64_t pixels, int values) {
  return (int)((2 * pixel + 1) * values / (2 * pixels));
}

void cm_raster_paint(const CmRaster *raster, const CmPalette *palette, const CmPlane *pixels) {
  g_autofree uint32_t *colours = g_new(uint32_t, raster->width);
  g_autofree int *columns = g_new(int, pixels->width);
  for (int64_t x = 0; x < pixels->width; x++)
    columns[x] = value_at(x, pixels->width, raster->width);
  int previous = -1;
  for (int64_t y = 0; y < pixels->height; y++) {
    uint8_t *start = (uint8_t *)pixels->data + y * pixels->stride;
    uint32_t *line = (uint32_t *)start;
    int row = value_at(y, pixels->height, raster->height);
    const double *values = raster->values + (size_t)row * (size_t)raster->width;
    if (row == previous) {
      memcpy(line, start - pixels->stride, (size_t)pixels->width * sizeof *line);
    } else if (pixels->width == raster->width) {
      cm_palette_apply(palette, values, line, raster->width);
    } else {
      cm_palette_apply(palette, values, colours, raster->width);
      for (int64_t x = 0; x < pixels->width; x++)
        line[x] = colours[columns[x]];
    }
    previous = row;
  }
}

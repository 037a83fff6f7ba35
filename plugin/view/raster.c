#include "plugin/view/raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The rows of the frame that fall on one row of the raster, column by column. */
typedef struct {
  int64_t width;
  double *row, *totals, *counts;
  int *edges; /* the first column of each value of the raster, and the width */
  bool maximum;
  bool gaps; /* an invalid cell has been met, so cells must be counted */
} Band;

/* The means where no cell is invalid, which spares counting them. False where one is. */
static bool average_whole_band(Band *band, const GstCudaMatrixCells *cells, int64_t top,
                               int64_t bottom, int width, double *values) {
  double *restrict totals = band->totals;
  const int *edges = band->edges;
  gst_cuda_matrix_cells_read_row(cells, top, totals);
  for (int64_t y = top + 1; y < bottom; y++) {
    gst_cuda_matrix_cells_read_row(cells, y, band->row);
    for (int64_t x = 0; x < band->width; x++)
      totals[x] += band->row[x];
  }
  for (int i = 0; i < width; i++) {
    double total = totals[edges[i]];
    for (int x = edges[i] + 1; x < edges[i + 1]; x++)
      total += totals[x];
    if (isnan(total))
      return false;
    values[i] = total;
  }
  double rows = (double)(bottom - top);
  for (int i = 0; i < width; i++)
    values[i] /= rows * (edges[i + 1] - edges[i]);
  return true;
}

static void gather_rows(Band *band, const GstCudaMatrixCells *cells, int64_t top, int64_t bottom) {
  double *restrict totals = band->totals, *restrict counts = band->counts;
  for (int64_t x = 0; x < band->width; x++) {
    totals[x] = band->maximum ? -INFINITY : 0;
    counts[x] = 0;
  }
  for (int64_t y = top; y < bottom; y++) {
    gst_cuda_matrix_cells_read_row(cells, y, band->row);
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

static void shrink_band(Band *band, const GstCudaMatrixCells *cells, int64_t top, int64_t bottom,
                        int width, double *values) {
  if (!band->maximum && !band->gaps && average_whole_band(band, cells, top, bottom, width, values))
    return;
  band->gaps = true;
  gather_rows(band, cells, top, bottom);
  merge_columns(band, width, values);
}

/* Kept for each column of the raster, since no comparison then waits for the one before it. */
typedef struct {
  int width;
  double *least, *greatest, *invalid; /* one block; the last is NaN where a value was */
} Extremes;

static Extremes extremes_new(int width) {
  g_assert(width > 0);
  double *block = g_new0(double, 3 * (size_t)width);
  Extremes extremes = {width, block, block + width, block + 2 * (size_t)width};
  for (int x = 0; x < width; x++) {
    extremes.least[x] = INFINITY;
    extremes.greatest[x] = -INFINITY;
  }
  return extremes;
}

static void extremes_note(const Extremes *extremes, const double *restrict values) {
  double *restrict least = extremes->least, *restrict greatest = extremes->greatest;
  double *restrict invalid = extremes->invalid;
  for (int x = 0; x < extremes->width; x++) {
    least[x] = values[x] < least[x] ? values[x] : least[x];
    greatest[x] = values[x] > greatest[x] ? values[x] : greatest[x];
    invalid[x] = isnan(values[x]) ? values[x] : invalid[x];
  }
}

/* Frees them. */
static void extremes_finish(const Extremes *extremes, GstCudaMatrixRaster *raster) {
  raster->least = INFINITY;
  raster->greatest = -INFINITY;
  raster->any_invalid = false;
  for (int x = 0; x < extremes->width; x++) {
    raster->least = fmin(raster->least, extremes->least[x]);
    raster->greatest = fmax(raster->greatest, extremes->greatest[x]);
    raster->any_invalid |= isnan(extremes->invalid[x]);
  }
  g_free(extremes->least);
}

static bool resize(GstCudaMatrixRaster *raster, int width, int height) {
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

bool gst_cuda_matrix_raster_read(GstCudaMatrixRaster *raster, const GstCudaMatrixCells *cells,
                                 int width, int height, GstCudaMatrixShrink shrink) {
  g_autofree double *rows = g_try_new(double, 3 * (size_t)cells->width);
  if (!rows || !resize(raster, (int)MIN(width, cells->width), (int)MIN(height, cells->height)))
    return false;
  g_autofree int *edges = g_new(int, raster->width + 1);
  for (int i = 0; i <= raster->width; i++)
    edges[i] = (int)((i * cells->width + raster->width / 2) / raster->width);
  Band band = {.width = cells->width,
               .row = rows,
               .totals = rows + cells->width,
               .counts = rows + 2 * cells->width,
               .edges = edges,
               .maximum = shrink == GST_CUDA_MATRIX_SHRINK_MAX};

  Extremes extremes = extremes_new(raster->width);
  int64_t top = 0;
  for (int y = 0; y < raster->height; y++) {
    double *values = raster->values + (size_t)y * (size_t)raster->width;
    int64_t bottom = ((y + 1) * cells->height + raster->height / 2) / raster->height;
    if (bottom == top + 1 && raster->width == cells->width)
      gst_cuda_matrix_cells_read_row(cells, top, values);
    else
      shrink_band(&band, cells, top, bottom, raster->width, values);
    extremes_note(&extremes, values);
    top = bottom;
  }
  extremes_finish(&extremes, raster);
  raster->whole = !cm_type_is_float(cells->type);
  return true;
}

void gst_cuda_matrix_raster_clear(GstCudaMatrixRaster *raster) {
  g_free(raster->values);
  *raster = (GstCudaMatrixRaster){0};
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Narrows a range to the percentiles of a sample. Golden-ratio steps meet no row or column twice
 * in a pattern. The range stays where nearly all values are equal. */
static void saturate(const GstCudaMatrixRaster *raster, double percent, double *low, double *high) {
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

GstCudaMatrixScale gst_cuda_matrix_raster_scale(const GstCudaMatrixRaster *raster,
                                                const GstCudaMatrixStyle *style) {
  double low = raster->least, high = raster->greatest;
  if (style->saturate > 0)
    saturate(raster, style->saturate, &low, &high);
  if (style->colours == GST_CUDA_MATRIX_COLOURS_DIVERGING) {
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
  return gst_cuda_matrix_scale_new(low, high, style->curve, raster->whole && high - low >= 1);
}

/* The value under a pixel's centre. */
static int value_at(int64_t pixel, int64_t pixels, int values) {
  return (int)((2 * pixel + 1) * values / (2 * pixels));
}

void gst_cuda_matrix_raster_paint(const GstCudaMatrixRaster *raster,
                                  const GstCudaMatrixColourTable *palette, const CmPlane *pixels) {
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
      gst_cuda_matrix_colour_table_apply(palette, values, line, raster->width);
    } else {
      gst_cuda_matrix_colour_table_apply(palette, values, colours, raster->width);
      for (int64_t x = 0; x < pixels->width; x++)
        line[x] = colours[columns[x]];
    }
    previous = row;
  }
}

#include "plugin/view/cells.h"

#include <math.h>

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

static void read_component(const GstCudaMatrixCells *cells, const CmView *view, int64_t y,
                           double *values) {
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
}

void gst_cuda_matrix_cells_read_row(const GstCudaMatrixCells *cells, int64_t y, double *values) {
  read_component(cells, &cells->views[0], y, values);
  for (guint i = 1; i < cells->n_views; i++) {
    read_component(cells, &cells->views[i], y, cells->row);
    double divisor = i + 1 == cells->n_views ? cells->n_views : 1;
    for (int64_t x = 0; x < cells->width; x++)
      values[x] = (values[x] + cells->row[x]) / divisor;
  }
  if (cells->invalid.mask.bits)
    exclude(cells->invalid.mask.bits + (gsize)y * gst_cuda_matrix_bitmap_stride(cells->width),
            cells->width, values);
}

static void add_left_out(GstCudaMatrixCells *cells, const GstCudaMatrixResults *measuring) {
  const GstStructure *declaration = measuring->table.declaration;
  double low, high;
  if (measuring->same_values && gst_structure_get_double(declaration, "valid-min", &low) &&
      gst_structure_get_double(declaration, "valid-max", &high))
    gst_cuda_matrix_invalid_add_range(&cells->invalid, low, high);
  gint width = (gint)cells->width, height = (gint)cells->height;
  GstBuffer *bits = gst_cuda_matrix_structure_bytes(
      declaration, "excluded", gst_cuda_matrix_bitmap_stride(width) * (gsize)height);
  GstCudaMatrixBitmapCut whole = {width, height, .window = {0, 0, width, height}};
  g_auto(GstCudaMatrixBitmap) excluded = {0};
  if (bits && gst_cuda_matrix_bitmap_cut(bits, &whole, &excluded))
    gst_cuda_matrix_bitmap_add(&cells->invalid.mask, &excluded);
}

gboolean gst_cuda_matrix_cells_map(GstCudaMatrixCells *cells, const GstCudaMatrixSubject *subject,
                                   GError **error) {
  GstCudaMatrixFrame frame = subject->frame;
  GstCudaMatrixComponents components = subject->components;
  *cells = (GstCudaMatrixCells){subject->width, subject->height, frame.format->type,
                                .n_views = components.count, .row = g_new(double, subject->width)};
  guint planes = 0;
  for (guint i = 0; i < components.count; i++)
    planes |= gst_cuda_matrix_planes_of(frame.format, components.first + i, NULL);
  if (!gst_cuda_matrix_invalid_get(subject->buffer, &frame, components.first, &cells->invalid,
                                   error) ||
      !gst_cuda_matrix_frame_map(&frame, subject->buffer, planes, GST_MAP_READ, &cells->mapping,
                                 error))
    return FALSE;
  for (guint i = 0; i < components.count; i++)
    cells->views[i] = gst_cuda_matrix_frame_view(&frame, components.first + i);
  gst_cuda_matrix_invalid_add_range(&cells->invalid, subject->style->valid_min,
                                    subject->style->valid_max);
  if (subject->measuring)
    add_left_out(cells, subject->measuring);
  cells->valid = gst_cuda_matrix_invalid_range(&cells->invalid, cells->type);
  return TRUE;
}

void gst_cuda_matrix_cells_clear(GstCudaMatrixCells *cells) {
  gst_cuda_matrix_mapping_clear(&cells->mapping);
  gst_cuda_matrix_invalid_clear(&cells->invalid);
  g_clear_pointer(&cells->row, g_free);
}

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

void cm_cells_read_row(const CmCells *cells, int64_t y, double *values) {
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

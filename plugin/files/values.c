#include "plugin/files/values.h"

#include <string.h>

static gboolean is_scaled(const GstCudaMatrixRunFacts *facts) {
  return facts->scale != 1 || facts->offset != 0;
}

GstCudaMatrixShape gst_cuda_matrix_values_shape(const GstCudaMatrixReader *reader) {
  GstCudaMatrixShape shape = reader->shape;
  gint size = cm_type_size(shape.type);
  if (gst_cuda_matrix_flips_sign(reader))
    gst_cuda_matrix_find_type(FALSE, !cm_type_is_signed(shape.type), size, &shape.type);
  else if (is_scaled(&reader->facts))
    shape.type = reader->facts.scales_to_float32 && size <= 4 ? CM_FLOAT32 : CM_FLOAT64;
  return shape;
}

static void take_mask(GstCudaMatrixInvalid *invalid, const CmView *cells, guint8 **mask) {
  CmView marks = cm_view_packed(*mask, CM_UINT8, cells->width, cells->height);
  if (*mask)
    gst_cuda_matrix_invalid_add_nonzero(invalid, &marks);
  g_clear_pointer(mask, g_free);
}

/* Of `cells`, whose signs are flipped already if they are to be. */
static void find_invalid(GstCudaMatrixReader *reader, const CmView *cells) {
  GstCudaMatrixRunFacts *facts = &reader->facts;
  GstCudaMatrixInvalid *invalid = &reader->invalid;
  const GstCudaMatrixInvalid *own = &reader->stamp.invalid;
  gdouble shift = gst_cuda_matrix_flips_sign(reader) ? facts->offset : 0;
  guint64 exact_shift = shift > 0 ? (guint64)shift : -(guint64)-shift;
  take_mask(&facts->invalid, cells, &facts->mask);
  gst_cuda_matrix_invalid_clear(invalid);
  *invalid = gst_cuda_matrix_invalid_copy(&facts->invalid);
  invalid->valid_min += shift;
  invalid->valid_max += shift;
  gst_cuda_matrix_invalid_add_range(invalid, own->valid_min, own->valid_max);
  gst_cuda_matrix_bitmap_add(&invalid->mask, &own->mask);
  take_mask(invalid, cells, &reader->frame_mask);
  for (gint i = 0; i < facts->n_markers; i++)
    gst_cuda_matrix_invalid_add_value(invalid, cells,
                                      (CmValue){.u = facts->markers[i].u + exact_shift});
}

/* From the last cell back, as a value is at least as large as what was stored. */
static void scale(const GstCudaMatrixReader *reader, const CmView *cells, CmType type) {
  const GstCudaMatrixRunFacts *facts = &reader->facts;
  const GstCudaMatrixInvalid *invalid = &reader->invalid;
  for (gint64 y = cells->height; y-- > 0;) {
    for (gint64 x = cells->width; x-- > 0;) {
      gdouble stored = cm_value_to_double(cells->type, cm_view_get(cells, x, y));
      gboolean is_invalid = stored < invalid->valid_min || stored > invalid->valid_max ||
                            gst_cuda_matrix_bitmap_has(&invalid->mask, x, y);
      gdouble value = is_invalid ? NAN : stored * facts->scale + facts->offset;
      gfloat single = (gfloat)value;
      guint8 *to = (guint8 *)cells->data + (y * cells->width + x) * cm_type_size(type);
      if (type == CM_FLOAT32)
        memcpy(to, &single, sizeof single);
      else
        memcpy(to, &value, sizeof value);
    }
  }
}

void gst_cuda_matrix_values_convert(GstCudaMatrixReader *reader, gpointer data) {
  const GstCudaMatrixShape *stored = &reader->shape;
  CmType type = gst_cuda_matrix_values_shape(reader).type;
  gboolean flips = gst_cuda_matrix_flips_sign(reader);
  CmView cells = cm_view_packed(data, flips ? type : stored->type, stored->width, stored->height);
  if (flips && !reader->array) /* an array's cells are flipped as they are read */
    gst_cuda_matrix_recode(&(GstCudaMatrixRecoding){cm_type_size(type), .flips_sign = TRUE}, data,
                           gst_cuda_matrix_shape_bytes(stored));
  find_invalid(reader, &cells);
  if (!flips && is_scaled(&reader->facts))
    scale(reader, &cells, type);
  else if (cm_type_is_float(type))
    gst_cuda_matrix_invalid_stamp(&reader->invalid, &cells);
  if (cm_type_is_float(type))
    gst_cuda_matrix_invalid_clear(&reader->invalid);
}

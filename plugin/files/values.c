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

static void take_mask(GstCudaMatrixInvalid *invalid, const GstCudaMatrixShape *shape,
                      guint8 **mask) {
  CmView marks = cm_view_packed(*mask, CM_UINT8, shape->width, shape->height);
  if (*mask)
    gst_cuda_matrix_invalid_add_nonzero(invalid, &marks);
  g_clear_pointer(mask, g_free);
}

GstCudaMatrixConversion gst_cuda_matrix_conversion_new(GstCudaMatrixReader *reader) {
  GstCudaMatrixRunFacts *facts = &reader->facts;
  const GstCudaMatrixInvalid *own = &reader->stamp.invalid;
  GstCudaMatrixShape values = gst_cuda_matrix_values_shape(reader);
  gboolean flips = gst_cuda_matrix_flips_sign(reader);
  gdouble shift = flips ? facts->offset : 0;
  guint64 exact_shift = shift > 0 ? (guint64)shift : -(guint64)-shift;
  GstCudaMatrixConversion self = {
      .cells = flips ? values : reader->shape,
      .type = values.type,
      .flips_sign = flips && !reader->array, /* an array's cells are flipped as they are read */
      .is_scaled = !flips && is_scaled(facts),
      .scale = facts->scale,
      .offset = facts->offset,
      .invalid = gst_cuda_matrix_invalid_copy(&facts->invalid)};
  self.invalid.valid_min += shift;
  self.invalid.valid_max += shift;
  gst_cuda_matrix_invalid_add_range(&self.invalid, own->valid_min, own->valid_max);
  gst_cuda_matrix_bitmap_add(&self.invalid.mask, &own->mask);
  take_mask(&self.invalid, &values, &reader->frame_mask);
  for (gint i = 0; i < facts->n_markers; i++) {
    CmValue marker = {.u = facts->markers[i].u + exact_shift};
    if (!gst_cuda_matrix_invalid_add_extreme(&self.invalid, self.cells.type, marker))
      self.markers[self.n_markers++] = marker;
  }
  return self;
}

gboolean gst_cuda_matrix_conversion_is_idle(const GstCudaMatrixConversion *self) {
  return !self->flips_sign && !self->is_scaled && self->n_markers == 0 &&
         (!cm_type_is_float(self->type) || gst_cuda_matrix_invalid_is_empty(&self->invalid));
}

/* From the last cell back, as a value is at least as large as what was stored. */
static void scale(const GstCudaMatrixConversion *self, const CmView *cells) {
  const GstCudaMatrixInvalid *invalid = &self->invalid;
  CmType type = self->type;
  for (gint64 y = cells->height; y-- > 0;) {
    for (gint64 x = cells->width; x-- > 0;) {
      gdouble stored = cm_value_to_double(cells->type, cm_view_get(cells, x, y));
      gboolean is_invalid = stored < invalid->valid_min || stored > invalid->valid_max ||
                            gst_cuda_matrix_bitmap_has(&invalid->mask, x, y);
      gdouble value = is_invalid ? NAN : stored * self->scale + self->offset;
      gfloat single = (gfloat)value;
      guint8 *to = (guint8 *)cells->data + (y * cells->width + x) * cm_type_size(type);
      if (type == CM_FLOAT32)
        memcpy(to, &single, sizeof single);
      else
        memcpy(to, &value, sizeof value);
    }
  }
}

void gst_cuda_matrix_conversion_apply(GstCudaMatrixConversion *self, gpointer data) {
  CmView cells = cm_view_packed(data, self->cells.type, self->cells.width, self->cells.height);
  if (self->flips_sign)
    gst_cuda_matrix_recode(&(GstCudaMatrixRecoding){cm_type_size(cells.type), .flips_sign = TRUE},
                           data, gst_cuda_matrix_shape_bytes(&self->cells));
  for (gint i = 0; i < self->n_markers; i++)
    gst_cuda_matrix_invalid_add_value(&self->invalid, &cells, self->markers[i]);
  if (self->is_scaled)
    scale(self, &cells);
  else if (cm_type_is_float(self->type) && !gst_cuda_matrix_invalid_is_empty(&self->invalid))
    gst_cuda_matrix_invalid_stamp(&self->invalid, &cells);
  if (cm_type_is_float(self->type))
    gst_cuda_matrix_invalid_clear(&self->invalid);
}

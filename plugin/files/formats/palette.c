#include "plugin/files/formats/palette.h"

gint gst_cuda_matrix_palette_channels(const GstCudaMatrixReader *reader) {
  return reader->options.has_channel && !reader->options.as_labels ? GST_CUDA_MATRIX_N_COLOURS : 1;
}

static gboolean is_grey(const GstCudaMatrixPalette *palette, gsize index) {
  return palette->colours[0][index] == palette->colours[1][index] &&
         palette->colours[0][index] == palette->colours[2][index];
}

static gsize index_at(const GstCudaMatrixReader *reader, gconstpointer cells, gsize i) {
  return reader->shape.type == CM_UINT8 ? ((const guint8 *)cells)[i] : ((const guint16 *)cells)[i];
}

/* Colours that are not used do not count, but labels that are all background are still labels. */
static gboolean looks_grey(const GstCudaMatrixReader *reader, const GstCudaMatrixPalette *palette,
                           gconstpointer cells) {
  gsize n_grey = 0, count = gst_cuda_matrix_shape_cells(&reader->shape);
  gboolean varies = FALSE;
  while (n_grey < palette->size && is_grey(palette, n_grey))
    n_grey++;
  for (gsize i = 0; n_grey < palette->size && i < count; i++) {
    if (!is_grey(palette, index_at(reader, cells, i)))
      return FALSE;
    varies |= index_at(reader, cells, i) != 0;
  }
  return n_grey == palette->size || varies;
}

void gst_cuda_matrix_palette_apply(const GstCudaMatrixReader *reader,
                                   const GstCudaMatrixPalette *palette, gpointer cells) {
  const GstCudaMatrixReadOptions *options = &reader->options;
  if (options->as_labels || (!options->has_channel && !looks_grey(reader, palette, cells)))
    return;
  const guint16 *values = palette->colours[options->channel % GST_CUDA_MATRIX_N_COLOURS];
  for (gsize i = 0; i < gst_cuda_matrix_shape_cells(&reader->shape); i++) {
    guint value = values[index_at(reader, cells, i)] >> palette->shift;
    if (reader->shape.type == CM_UINT8)
      ((guint8 *)cells)[i] = (guint8)value;
    else
      ((guint16 *)cells)[i] = (guint16)value;
  }
}

GStrv gst_cuda_matrix_colour_names(gboolean is_rgb) {
  return g_strsplit(is_rgb ? "red green blue alpha" : "grey alpha", " ", -1);
}

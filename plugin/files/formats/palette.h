/* The values of a picture whose cells are indices into a table of colours. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_N_COLOURS = 3 };

/* Red, green and blue, each with `size` entries, which cover every index of the picture. */
typedef struct {
  const guint16 *colours[GST_CUDA_MATRIX_N_COLOURS];
  gsize size;
  gint shift; /* from an entry to the picture's type */
} GstCudaMatrixPalette;

/* How many channels such a picture has: its colours where one was asked for, else 1. */
gint gst_cuda_matrix_palette_channels(const GstCudaMatrixReader *reader);

/* Replaces the indices of a frame by the colour that was asked for, or by the greys of a grey
 * picture. Those of a coloured picture are taken for labels, and stay. */
void gst_cuda_matrix_palette_apply(const GstCudaMatrixReader *reader,
                                   const GstCudaMatrixPalette *palette, gpointer cells);

/* For the reader's facts. */
GStrv gst_cuda_matrix_colour_names(gboolean is_rgb);

G_END_DECLS

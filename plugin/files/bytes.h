/* Moving cells without understanding them. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Packs `count` items of `size` bytes that lie `step` bytes apart. */
void gst_cuda_matrix_gather(guint8 *to, const guint8 *from, gint64 count, gint64 step, gint64 size);

/* What turns stored cells of `size` bytes into native ones. */
typedef struct {
  gint size;
  gboolean swaps_bytes, flips_sign;
} GstCudaMatrixRecoding;

void gst_cuda_matrix_recode(const GstCudaMatrixRecoding *recoding, gpointer cells, gsize n_bytes);

/* Reverses the bytes of each of `count` cells of `size` bytes. */
void gst_cuda_matrix_swap_bytes(gpointer cells, gsize count, gint size);

G_END_DECLS

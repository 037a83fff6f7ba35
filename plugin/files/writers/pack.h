/* Little-endian fields of a binary header. */
#pragma once

#include <glib.h>
#include <string.h>

/* Cells and columns are written as they lie in memory. */
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* `size` is at most 8. */
static inline void gst_cuda_matrix_pack(GByteArray *bytes, gint64 value, guint size) {
  g_byte_array_append(bytes, (const guint8 *)&value, size);
}

static inline gint64 gst_cuda_matrix_round_up(gint64 size, gint64 multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

/* Adds zeros up to a multiple. */
static inline void gst_cuda_matrix_pad(GByteArray *bytes, guint multiple) {
  guint size = bytes->len;
  g_byte_array_set_size(bytes, (guint)gst_cuda_matrix_round_up(size, multiple));
  if (bytes->len > size)
    memset(bytes->data + size, 0, bytes->len - size);
}

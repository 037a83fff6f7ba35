#include "plugin/files/bytes.h"

#include <string.h>

static inline void gather_sized(guint8 *to, const guint8 *from, gint64 count, gint64 step,
                                gint64 size) {
  for (gint64 i = 0; i < count; i++)
    memcpy(to + i * size, from + i * step, (gsize)size);
}

/* With a constant size, each copy is one move. */
void gst_cuda_matrix_gather(guint8 *to, const guint8 *from, gint64 count, gint64 step,
                            gint64 size) {
  if (size == 1)
    gather_sized(to, from, count, step, 1);
  else if (size == 2)
    gather_sized(to, from, count, step, 2);
  else if (size == 4)
    gather_sized(to, from, count, step, 4);
  else if (size == 8)
    gather_sized(to, from, count, step, 8);
  else
    gather_sized(to, from, count, step, size);
}

typedef guint16 Shorts __attribute__((vector_size(16)));
typedef guint32 Words __attribute__((vector_size(16)));
typedef guint64 Longs __attribute__((vector_size(16)));

/* In shifts, which every processor has for vectors, as it has no shuffle of bytes. */
static inline void recode_vector(guint8 *bytes, gint swapped_size, Longs signs) {
  Longs cells;
  memcpy(&cells, bytes, sizeof cells);
  if (swapped_size >= 2)
    cells = (Longs)((Shorts)cells << 8 | (Shorts)cells >> 8);
  if (swapped_size >= 4)
    cells = (Longs)((Words)cells << 16 | (Words)cells >> 16);
  if (swapped_size == 8)
    cells = cells << 32 | cells >> 32;
  cells ^= signs;
  memcpy(bytes, &cells, sizeof cells);
}

void gst_cuda_matrix_recode(const GstCudaMatrixRecoding *recoding, gpointer cells, gsize n_bytes) {
  gint size = recoding->size, swapped_size = recoding->swaps_bytes ? size : 1;
  guint64 sign = 0;
  for (gint bit = 8 * size - 1; recoding->flips_sign && bit < 64; bit += 8 * size)
    sign |= G_GUINT64_CONSTANT(1) << bit;
  if (swapped_size == 1 && !sign)
    return;
  guint8 *bytes = cells, rest[sizeof(Longs)] = {0};
  for (; n_bytes >= sizeof rest; n_bytes -= sizeof rest, bytes += sizeof rest)
    recode_vector(bytes, swapped_size, (Longs){sign, sign});
  memcpy(rest, bytes, n_bytes);
  recode_vector(rest, swapped_size, (Longs){sign, sign});
  memcpy(bytes, rest, n_bytes);
}

void gst_cuda_matrix_swap_bytes(gpointer cells, gsize count, gint size) {
  gst_cuda_matrix_recode(&(GstCudaMatrixRecoding){size, .swaps_bytes = TRUE}, cells,
                         count * (gsize)size);
}

/* A chunk is its decoded size (8 bytes) and its block size (4), then for each block a length (4)
 * and LZ4's bytes; the numbers are big-endian. A block of n cells is a plane of n / 8 bytes for
 * each bit of a cell. The last 0 to 7 cells follow as they are. */
#include "plugin/files/bslz4.h"

#include <gst/gst.h>
#include <lz4.h>
#include <string.h>

enum { HEADER_SIZE = 12, LENGTH_SIZE = 4, BLOCK_SIZE = 8192, MOST_GROWTH = 255 };

/* Mirrors a matrix of 8 x 8 bits, a row to a byte, by swapping ever larger squares. */
static inline guint64 transpose_bits(guint64 x) {
  guint64 swapped = (x ^ x >> 7) & 0x00AA00AA00AA00AA;
  x ^= swapped ^ swapped << 7;
  swapped = (x ^ x >> 14) & 0x0000CCCC0000CCCC;
  x ^= swapped ^ swapped << 14;
  swapped = (x ^ x >> 28) & 0x00000000F0F0F0F0;
  return x ^ swapped ^ swapped << 28;
}

/* Takes 8 bytes at `from_step` from each other, and leaves their mirror at `to_step`. */
static inline void move_square(const guint8 *from, gsize from_step, guint8 *to, gsize to_step) {
  guint64 square = 0;
  for (gsize i = 0; i < 8; i++)
    square |= (guint64)from[i * from_step] << (8 * i);
  square = transpose_bits(square);
  for (gsize i = 0; i < 8; i++)
    to[i * to_step] = (guint8)(square >> (8 * i));
}

static inline void shuffle_cells_of(gsize cell_size, const guint8 *restrict cells, gsize size,
                                    guint8 *restrict planes) {
  gsize plane = size / cell_size / 8;
  for (gsize byte = 0; byte < cell_size; byte++) {
    for (gsize i = 0; i < plane; i++)
      move_square(cells + 8 * i * cell_size + byte, cell_size, planes + 8 * byte * plane + i,
                  plane);
  }
}

/* A constant size lets the compiler use vectors. */
static void shuffle(const guint8 *cells, gsize size, gsize cell_size, guint8 *planes) {
  if (cell_size == 1)
    shuffle_cells_of(1, cells, size, planes);
  else if (cell_size == 2)
    shuffle_cells_of(2, cells, size, planes);
  else
    shuffle_cells_of(cell_size, cells, size, planes);
}

static void unshuffle(const guint8 *restrict planes, gsize size, gsize cell_size,
                      guint8 *restrict cells) {
  gsize plane = size / cell_size / 8;
  for (gsize byte = 0; byte < cell_size; byte++) {
    for (gsize i = 0; i < plane; i++)
      move_square(planes + 8 * byte * plane + i, plane, cells + 8 * i * cell_size + byte,
                  cell_size);
  }
}

gsize gst_cuda_matrix_bslz4_encode(const guint8 *cells, gsize size, gsize cell_size,
                                   guint8 *chunk) {
  gsize rest = size % (8 * cell_size), used = HEADER_SIZE;
  guint8 planes[BLOCK_SIZE];
  GST_WRITE_UINT64_BE(chunk, size);
  GST_WRITE_UINT32_BE(chunk + 8, BLOCK_SIZE);
  for (gsize done = 0; done < size - rest; done += BLOCK_SIZE) {
    gint block = (gint)MIN(BLOCK_SIZE, size - rest - done);
    shuffle(cells + done, (gsize)block, cell_size, planes);
    gint length = LZ4_compress_default((const gchar *)planes, (gchar *)chunk + used + LENGTH_SIZE,
                                       block, LZ4_COMPRESSBOUND(block));
    GST_WRITE_UINT32_BE(chunk + used, length);
    used += LENGTH_SIZE + (gsize)length;
  }
  memcpy(chunk + used, cells + size - rest, rest);
  return used + rest;
}

gsize gst_cuda_matrix_bslz4_size(const guint8 *chunk, gsize chunk_size) {
  guint64 size = chunk_size < HEADER_SIZE ? 0 : GST_READ_UINT64_BE(chunk);
  return size / MOST_GROWTH <= chunk_size ? size : 0;
}

gboolean gst_cuda_matrix_bslz4_decode(const guint8 *chunk, gsize chunk_size, gsize cell_size,
                                      guint8 *cells) {
  gsize size = gst_cuda_matrix_bslz4_size(chunk, chunk_size), used = HEADER_SIZE;
  if (size == 0 || cell_size == 0 || size % cell_size != 0)
    return FALSE;
  gsize block_size = GST_READ_UINT32_BE(chunk + 8), rest = size % (8 * cell_size);
  if (block_size == 0 || block_size > G_MAXINT || block_size % (8 * cell_size) != 0)
    return FALSE;
  g_autofree guint8 *planes = g_try_malloc(MIN(block_size, size));
  for (gsize done = 0; done < size - rest; done += block_size) {
    if (!planes || chunk_size - used < LENGTH_SIZE)
      return FALSE;
    gsize length = GST_READ_UINT32_BE(chunk + used);
    gint block = (gint)MIN(block_size, size - rest - done);
    used += LENGTH_SIZE;
    if (length > MIN(chunk_size - used, G_MAXINT) ||
        LZ4_decompress_safe((const gchar *)chunk + used, (gchar *)planes, (gint)length, block) !=
            block)
      return FALSE;
    unshuffle(planes, (gsize)block, cell_size, cells + done);
    used += length;
  }
  if (chunk_size - used < rest)
    return FALSE;
  memcpy(cells + size - rest, chunk + used, rest);
  return TRUE;
}

/* A chunk is its decoded size (8 bytes) and its block size (4), then for each block a length (4)
 * and LZ4's bytes; the numbers are big-endian. A block of n cells is a plane of n / 8 bytes for
 * each bit of a cell. The last 0 to 7 cells follow as they are. */
#include "plugin/files/bslz4.h"

#include <lz4.h>
#include <string.h>

enum { HEADER_SIZE = 12, LENGTH_SIZE = 4, BLOCK_SIZE = 8192, MOST_GROWTH = 255 };

static guint64 get_number(const guint8 *bytes, gsize size) {
  guint64 number = 0;
  for (gsize i = 0; i < size; i++)
    number = number << 8 | bytes[i];
  return number;
}

static void put_number(guint8 *bytes, gsize size, guint64 number) {
  for (gsize i = size; i-- > 0; number >>= 8)
    bytes[i] = (guint8)number;
}

/* Mirrors each 8 bytes as a matrix of 8 x 8 bits, by swapping ever larger squares. */
static void transpose_bits(guint8 *bytes, gsize size) {
  for (gsize i = 0; i < size; i += 8) {
    guint64 x;
    memcpy(&x, bytes + i, sizeof x);
    x = GUINT64_FROM_LE(x);
    guint64 swapped = (x ^ x >> 7) & 0x00AA00AA00AA00AA;
    x ^= swapped ^ swapped << 7;
    swapped = (x ^ x >> 14) & 0x0000CCCC0000CCCC;
    x ^= swapped ^ swapped << 14;
    swapped = (x ^ x >> 28) & 0x00000000F0F0F0F0;
    x = GUINT64_TO_LE(x ^ swapped ^ swapped << 28);
    memcpy(bytes + i, &x, sizeof x);
  }
}

static inline void regroup_by(gsize group, gboolean back, const guint8 *restrict from, gsize size,
                              guint8 *restrict to) {
  gsize count = size / group;
  for (gsize i = 0; !back && i < count; i++) {
    for (gsize j = 0; j < group; j++)
      to[j * count + i] = from[i * group + j];
  }
  for (gsize i = 0; back && i < count; i++) {
    for (gsize j = 0; j < group; j++)
      to[i * group + j] = from[j * count + i];
  }
}

/* Puts the first byte of every group together, then the second, and so on; or undoes that. Constant
 * sizes let the compiler use vectors. */
static void regroup(gsize group, gboolean back, const guint8 *from, gsize size, guint8 *to) {
  if (group == 1)
    memcpy(to, from, size);
  else if (group == 2)
    regroup_by(2, back, from, size, to);
  else if (group == 4)
    regroup_by(4, back, from, size, to);
  else if (group == 8)
    regroup_by(8, back, from, size, to);
  else
    regroup_by(group, back, from, size, to);
}

static void shuffle(const guint8 *cells, gsize size, gsize cell_size, guint8 *planes) {
  guint8 bytes[BLOCK_SIZE];
  gsize count = size / cell_size;
  regroup(cell_size, FALSE, cells, size, bytes);
  transpose_bits(bytes, size);
  for (gsize at = 0; at < size; at += count)
    regroup(8, FALSE, bytes + at, count, planes + at);
}

/* Overwrites the planes. */
static void unshuffle(guint8 *planes, gsize size, gsize cell_size, guint8 *cells) {
  gsize count = size / cell_size;
  for (gsize at = 0; at < size; at += count)
    regroup(8, TRUE, planes + at, count, cells + at);
  transpose_bits(cells, size);
  memcpy(planes, cells, size);
  regroup(cell_size, TRUE, planes, size, cells);
}

gsize gst_cuda_matrix_bslz4_encode(const guint8 *cells, gsize size, gsize cell_size,
                                   guint8 *chunk) {
  gsize rest = size % (8 * cell_size), used = HEADER_SIZE;
  guint8 planes[BLOCK_SIZE];
  put_number(chunk, 8, size);
  put_number(chunk + 8, 4, BLOCK_SIZE);
  for (gsize done = 0; done < size - rest; done += BLOCK_SIZE) {
    gint block = (gint)MIN(BLOCK_SIZE, size - rest - done);
    shuffle(cells + done, (gsize)block, cell_size, planes);
    gint length = LZ4_compress_default((const gchar *)planes, (gchar *)chunk + used + LENGTH_SIZE,
                                       block, LZ4_COMPRESSBOUND(block));
    put_number(chunk + used, LENGTH_SIZE, (guint64)length);
    used += LENGTH_SIZE + (gsize)length;
  }
  memcpy(chunk + used, cells + size - rest, rest);
  return used + rest;
}

gsize gst_cuda_matrix_bslz4_size(const guint8 *chunk, gsize chunk_size) {
  guint64 size = chunk_size < HEADER_SIZE ? 0 : get_number(chunk, 8);
  return size / MOST_GROWTH <= chunk_size ? size : 0;
}

gboolean gst_cuda_matrix_bslz4_decode(const guint8 *chunk, gsize chunk_size, gsize cell_size,
                                      guint8 *cells) {
  gsize size = gst_cuda_matrix_bslz4_size(chunk, chunk_size), used = HEADER_SIZE;
  if (size == 0 || cell_size == 0 || size % cell_size != 0)
    return FALSE;
  gsize block_size = get_number(chunk + 8, 4), rest = size % (8 * cell_size);
  if (block_size == 0 || block_size > G_MAXINT || block_size % (8 * cell_size) != 0)
    return FALSE;
  g_autofree guint8 *planes = g_try_malloc(MIN(block_size, size));
  for (gsize done = 0; done < size - rest; done += block_size) {
    if (!planes || chunk_size - used < LENGTH_SIZE)
      return FALSE;
    gsize length = get_number(chunk + used, LENGTH_SIZE);
    gint block = (gint)MIN(block_size, size - rest - done);
    used += LENGTH_SIZE;
    if (length > MIN(chunk_size - used, G_MAXINT) ||
        LZ4_decompress_safe((const gchar *)chunk + used, (gchar *)planes, (gint)length, block) !=
            block)
      return FALSE;
    unshuffle(planes, (gsize)block, cell_size, cells + done);
    used += length;
  }
  if (chunk_size - used != rest)
    return FALSE;
  memcpy(cells + size - rest, chunk + used, rest);
  return TRUE;
}

/* Cells out of bitshuffle's planes, and out of packed pixels. */
#pragma once

#include "caps/ops/decode.h"
#include "cpu/routines/vector.h"

/* A column is one byte of each plane, and makes 8 cells. */
static void unshuffle_column(const uint8_t *planes, int64_t columns, int64_t size, uint8_t *cells) {
  for (int64_t byte = 0; byte < size; byte++) {
    uint64_t bits = 0;
    for (int bit = 0; bit < 8; bit++)
      bits |= (uint64_t)planes[(8 * byte + bit) * columns] << 8 * bit;
    bits = cm_transpose_bits(bits);
    for (int cell = 0; cell < 8; cell++)
      cells[cell * size + byte] = (uint8_t)(bits >> 8 * cell);
  }
}

#if VECTOR_BYTES > 8
/* In every byte, bit r of vector k trades places with bit k of vector r. */
SPECIALIZED void transpose_bits(Ints vectors[8]) {
#pragma GCC unroll 3
  for (int step = 1; step < 8; step *= 2) {
    uint32_t low = step == 1 ? 0x55555555 : step == 2 ? 0x33333333 : 0x0f0f0f0f;
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
      if (k & step)
        continue;
      Ints swapped = (vectors[k] >> step ^ vectors[k + step]) & low;
      vectors[k] ^= swapped << step;
      vectors[k + step] ^= swapped;
    }
  }
}

/* Stores the columns of 8 or 16 rows of bytes, `apart` bytes from each other. */
SPECIALIZED void store_columns(const Bytes *given, int count, uint8_t *to, int64_t apart) {
  Bytes rows[2][LANE_BYTES];
  int now = 0;
#pragma GCC unroll 16
  for (int row = 0; row < count; row++)
    rows[0][row] = given[row];
#pragma GCC unroll 4
  for (int done = 1; done < count; done *= 2, now = !now) {
#pragma GCC unroll 8
    for (int64_t row = 0; row < count / 2; row++)
      zip(rows[now][row], rows[now][row + count / 2], 1, &rows[!now][2 * row],
          &rows[!now][2 * row + 1]);
  }
#pragma GCC unroll 4
  for (int64_t lane = 0; lane < VECTOR_BYTES; lane += LANE_BYTES) {
#pragma GCC unroll 16
    for (int row = 0; row < count; row++)
      memcpy(to + (lane + row * LANE_BYTES / count) * apart, (char *)&rows[now][row] + lane,
             LANE_BYTES);
  }
}

/* A vector of columns at a time; the last overlaps the one before. */
SPECIALIZED void unshuffle_sized(const uint8_t *planes, int64_t columns, int64_t size,
                                 uint8_t *cells) {
  for (int64_t next = 0; next < columns; next += VECTOR_BYTES) {
    int64_t first = cm_min(next, columns - VECTOR_BYTES);
    Bytes rows[8 * 8]; /* each byte of each of a column's cells */
    for (int64_t byte = 0; byte < size; byte++) {
      Ints bits[8];
#pragma GCC unroll 8
      for (int bit = 0; bit < 8; bit++)
        bits[bit] = *(const Ints *)(planes + (8 * byte + bit) * columns + first);
      transpose_bits(bits);
#pragma GCC unroll 8
      for (int cell = 0; cell < 8; cell++)
        rows[cell * size + byte] = (Bytes)bits[cell];
    }
    for (int64_t row = 0; row < 8 * size; row += LANE_BYTES)
      store_columns(rows + row, size == 1 ? 8 : LANE_BYTES, cells + first * 8 * size + row,
                    8 * size);
  }
}
#endif

static void unshuffle(const uint8_t *planes, int64_t columns, int cell_size, uint8_t *cells) {
#if VECTOR_BYTES > 8
  switch (columns < VECTOR_BYTES ? 0 : cell_size) {
  case 1:
    unshuffle_sized(planes, columns, 1, cells);
    return;
  case 2:
    unshuffle_sized(planes, columns, 2, cells);
    return;
  case 4:
    unshuffle_sized(planes, columns, 4, cells);
    return;
  case 8:
    unshuffle_sized(planes, columns, 8, cells);
    return;
  default:
    break;
  }
#endif
  for (int64_t column = 0; column < columns; column++)
    unshuffle_column(planes + column, columns, cell_size, cells + column * 8 * cell_size);
}

/* `group` pixels fill `bytes`. */
SPECIALIZED void unpack_as(CmEncoding encoding, int group, int bytes, const uint8_t *restrict row,
                           int64_t length, uint16_t *restrict pixels) {
  for (int64_t i = 0; i < length / group; i++) {
#pragma GCC unroll 4
    for (int x = 0; x < group; x++)
      pixels[i * group + x] = cm_unpack_pixel(encoding, row + i * bytes, x);
  }
  for (int64_t x = length - length % group; x < length; x++)
    pixels[x] = cm_unpack_pixel(encoding, row, x);
}

static void unpack(int encoding, const uint8_t *row, int64_t length, uint16_t *pixels) {
  if (encoding == CM_ENCODING_MONO10P)
    unpack_as(CM_ENCODING_MONO10P, 4, 5, row, length, pixels);
  else if (encoding == CM_ENCODING_MONO12P)
    unpack_as(CM_ENCODING_MONO12P, 2, 3, row, length, pixels);
  else if (encoding == CM_ENCODING_MONO10PACKED)
    unpack_as(CM_ENCODING_MONO10PACKED, 2, 3, row, length, pixels);
  else if (encoding == CM_ENCODING_MONO12PACKED)
    unpack_as(CM_ENCODING_MONO12PACKED, 2, 3, row, length, pixels);
  else if (encoding == CM_ENCODING_Y10P)
    unpack_as(CM_ENCODING_Y10P, 4, 5, row, length, pixels);
  else
    unpack_as(CM_ENCODING_Y12P, 2, 3, row, length, pixels);
}

/* Moving cells without understanding them. */
#pragma once

#include "cpu/routines/vector.h"

SPECIALIZED void transpose_cells(const CmPlane from, int64_t size, char *to, int64_t to_stride) {
  for (int64_t x = 0; x < from.width; x++) {
    for (int64_t y = 0; y < from.height; y++) {
      memcpy(to + x * to_stride + y * size, (const char *)from.data + y * from.stride + x * size,
             (size_t)size);
    }
  }
}

#if VECTOR_BYTES > 8
/* One lane of cells across, and one vector of them down. Interleaving each row with the one half
 * a block below, as often as the block's side has bits, transposes each lane's square. */
SPECIALIZED void transpose_block(const char *from, int64_t from_stride, int size, char *to,
                                 int64_t to_stride) {
  const int side = LANE_BYTES / size;
  Bytes rows[2][LANE_BYTES];
  int now = 0;
#pragma GCC unroll 16
  for (int row = 0; row < side; row++)
    rows[0][row] = load_lanes(from + row * from_stride, side * from_stride);
#pragma GCC unroll 4
  for (int done = 1; done < side; done *= 2, now = !now) {
#pragma GCC unroll 8
    for (int row = 0; row < side / 2; row++) {
      zip(rows[now][row], rows[now][row + side / 2], size, &rows[!now][2 * row],
          &rows[!now][2 * row + 1]);
    }
  }
#pragma GCC unroll 16
  for (int row = 0; row < side; row++)
    *(Bytes *)(to + row * to_stride) = rows[now][row];
}
#endif

/* The last blocks overlap those before. */
SPECIALIZED void transpose_sized(const CmPlane from, int size, char *to, int64_t to_stride) {
#if VECTOR_BYTES > 8
  const int64_t across = LANE_BYTES / size, down = VECTOR_BYTES / size;
  if (from.width >= across && from.height >= down) {
    for (int64_t top = 0; top < from.height; top += down) {
      for (int64_t left = 0; left < from.width; left += across) {
        int64_t x = cm_min(left, from.width - across), y = cm_min(top, from.height - down);
        transpose_block((const char *)from.data + y * from.stride + x * size, from.stride, size,
                        to + x * to_stride + y * size, to_stride);
      }
    }
    return;
  }
#endif
  transpose_cells(from, size, to, to_stride);
}

/* Moves four bytes for three, wherever the fourth is a cell's on both sides. */
SPECIALIZED void move_triples(const char *from, int64_t step, int64_t count, bool spare, char *to) {
  int64_t i = 0, roomy = spare ? count - 1 : 0;
#pragma GCC unroll 4
  for (; i < roomy; i++)
    memcpy(to + 3 * i, from + i * step, 4);
  for (; i < count; i++)
    memcpy(to + 3 * i, from + i * step, 3);
}

static void transpose_triples(const CmPlane from, char *to, int64_t to_stride) {
  for (int64_t x = 0; x < from.width; x++) {
    move_triples((const char *)from.data + 3 * x, from.stride, from.height, x + 1 < from.width,
                 to + x * to_stride);
  }
}

static void transpose(const CmPlane *from, void *to, int64_t to_stride) {
  switch (from->cell_size) {
  case 1:
    return transpose_sized(*from, 1, to, to_stride);
  case 2:
    return transpose_sized(*from, 2, to, to_stride);
  case 3:
    return transpose_triples(*from, to, to_stride);
  case 4:
    return transpose_sized(*from, 4, to, to_stride);
  default:
    return transpose_sized(*from, 8, to, to_stride);
  }
}

SPECIALIZED void reverse_cells(const char *restrict from, int64_t length, int64_t size,
                               char *restrict to) {
  for (int64_t i = 0; i < length; i++)
    memcpy(to + i * size, from + (length - 1 - i) * size, (size_t)size);
}

static void trade_lumas(char *cells, int64_t length, CmLumaPair luma_pair) {
  const uint8_t even[4] = {255, 0, 255, 0};
  uint32_t lumas;
  memcpy(&lumas, even, sizeof lumas);
  lumas = luma_pair == CM_LUMA_PAIR_EVEN_BYTES ? lumas : ~lumas;
  for (int64_t i = 0; i < length; i++) {
    uint32_t cell;
    memcpy(&cell, cells + 4 * i, sizeof cell);
    cell = (cell & ~lumas) | ((cell << 16 | cell >> 16) & lumas);
    memcpy(cells + 4 * i, &cell, sizeof cell);
  }
}

static void reverse(const void *from, int length, int cell_size, CmLumaPair luma_pair, void *to) {
  switch (cell_size) {
  case 1:
    return reverse_cells(from, length, 1, to);
  case 2:
    return reverse_cells(from, length, 2, to);
  case 3:
    memcpy(to, (const char *)from + 3 * (length - INT64_C(1)), 3);
    if (length > 1)
      move_triples((const char *)from + 3 * (length - INT64_C(2)), -3, length - 1, true,
                   (char *)to + 3);
    return;
  case 4:
    reverse_cells(from, length, 4, to);
    if (luma_pair != CM_LUMA_PAIR_NONE)
      trade_lumas(to, length, luma_pair);
    return;
  default:
    return reverse_cells(from, length, 8, to);
  }
}

static void stream(void *target, const void *source, size_t bytes) {
  char *to = target;
  const char *from = source;
#ifdef __AVX2__
  size_t head = -(uintptr_t)to % CM_CACHE_LINE;
  if (bytes >= head + CM_CACHE_LINE) {
    if (head)
      memcpy(to, from, head);
    for (to += head, from += head, bytes -= head; bytes >= CM_CACHE_LINE;
         to += CM_CACHE_LINE, from += CM_CACHE_LINE, bytes -= CM_CACHE_LINE) {
      _mm256_stream_si256((__m256i *)to, _mm256_loadu_si256((const __m256i *)from));
      _mm256_stream_si256((__m256i *)to + 1, _mm256_loadu_si256((const __m256i *)from + 1));
    }
  }
#endif
  if (bytes)
    memcpy(to, from, bytes);
}

static void end_streaming(void) {
#ifdef __AVX2__
  _mm_sfence();
#endif
}

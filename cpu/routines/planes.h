/* Moving cells without understanding them. */
#pragma once

#include "cpu/routines/loops.h"

SPECIALIZED void transpose_cells(const CmPlane from, int64_t size, char *to, int64_t to_stride) {
  for (int64_t x = 0; x < from.width; x++) {
    for (int64_t y = 0; y < from.height; y++) {
      memcpy(to + x * to_stride + y * size, (const char *)from.data + y * from.stride + x * size,
             (size_t)size);
    }
  }
}

static void transpose(const CmPlane *from, void *to, int64_t to_stride) {
  switch (from->cell_size) {
  case 1:
    return transpose_cells(*from, 1, to, to_stride);
  case 2:
    return transpose_cells(*from, 2, to, to_stride);
  case 3:
    return transpose_cells(*from, 3, to, to_stride);
  case 4:
    return transpose_cells(*from, 4, to, to_stride);
  default:
    return transpose_cells(*from, 8, to, to_stride);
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
    return reverse_cells(from, length, 3, to);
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
  size_t head = -(uintptr_t)to % CACHE_LINE;
  if (bytes >= head + CACHE_LINE) {
    if (head)
      memcpy(to, from, head);
    for (to += head, from += head, bytes -= head; bytes >= CACHE_LINE;
         to += CACHE_LINE, from += CACHE_LINE, bytes -= CACHE_LINE) {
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

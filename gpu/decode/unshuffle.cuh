// One warp turns a block's planes of bits back into cells.
#pragma once

#include <cstdint>

namespace cm {

// The bits of `a` where the mask is set, else those of `b`. The compiler takes two instructions.
__device__ inline uint32_t select_bits(uint32_t mask, uint32_t a, uint32_t b) {
  uint32_t bits;
  asm("lop3.b32 %0, %1, %2, %3, 0xca;" : "=r"(bits) : "r"(mask), "r"(a), "r"(b));
  return bits;
}

// In each of the four bytes, bit r of word k trades places with bit k of word r.
__device__ inline void transpose_bits(uint32_t (&words)[8]) {
#pragma unroll
  for (int step = 1; step < 8; step *= 2) {
    uint32_t low = step == 1 ? 0x55555555 : step == 2 ? 0x33333333 : 0x0f0f0f0f;
#pragma unroll
    for (int k = 0; k < 8; k++) {
      if ((k & step) != 0)
        continue;
      uint32_t a = words[k], b = words[k + step];
      words[k] = select_bits(low, a, b << step);
      words[k + step] = select_bits(low, a >> step, b);
    }
  }
}

// A column is one byte of each plane, and makes 8 cells. Cell r is in `words[..][r]`, from the byte
// `slot` on.
template <int cell_size, int halves>
__device__ inline void store_column(const uint32_t (&words)[halves][8], int slot, uint8_t *cells) {
  const uint32_t *w = words[0], *high = words[halves - 1];
  auto *vectors = reinterpret_cast<uint4 *>(cells);
  auto pair = [&](int r) {
    return __byte_perm(w[r], w[r + 1],
                       cell_size == 1 ? 0x40 + 0x11 * slot : 0x5410 + 0x1111 * slot);
  };
  if constexpr (cell_size == 1) {
    *reinterpret_cast<uint2 *>(cells) = {__byte_perm(pair(0), pair(2), 0x5410),
                                         __byte_perm(pair(4), pair(6), 0x5410)};
  } else if constexpr (cell_size == 2) {
    vectors[0] = {pair(0), pair(2), pair(4), pair(6)};
  } else if constexpr (cell_size == 4) {
    vectors[0] = {w[0], w[1], w[2], w[3]};
    vectors[1] = {w[4], w[5], w[6], w[7]};
  } else {
#pragma unroll
    for (int r = 0; r < 8; r += 2)
      vectors[r / 2] = {w[r], high[r], w[r + 1], high[r + 1]};
  }
}

// Planes are read by the byte, so they may have any length, and neighbouring lanes write
// neighbouring cells. A lane takes as many columns at a time as fill its words.
template <int cell_size>
__device__ inline void unshuffle(const uint8_t *planes, uint32_t size, uint8_t *cells) {
  constexpr int together = cell_size < 4 ? 4 / cell_size : 1, halves = cell_size > 4 ? 2 : 1;
  uint32_t columns = size / (8 * cell_size);
  for (uint32_t first = threadIdx.x; first < columns; first += 32 * together) {
    uint32_t words[halves][8] = {};
#pragma unroll
    for (int slot = 0; slot < 4 * halves; slot++) {
      uint32_t column = min(first + slot / cell_size * 32, columns - 1);
#pragma unroll
      for (int bit = 0; bit < 8; bit++)
        words[slot / 4][bit] +=
            planes[(slot % cell_size * 8 + bit) * columns + column] * (1u << slot % 4 * 8);
    }
#pragma unroll
    for (auto &half : words)
      transpose_bits(half);
#pragma unroll
    for (int i = 0; i < together; i++) {
      uint32_t column = first + 32 * i;
      if (column < columns)
        store_column<cell_size>(words, i * cell_size, cells + size_t{column} * 8 * cell_size);
    }
  }
}

} // namespace cm

/* Reading cells that do not lie as an ordinary array. */
#pragma once

#include "cpu/routines/loops.h"

SPECIALIZED void gather_spaced(const char *restrict from, int size, int64_t step, int length,
                               char *restrict to) {
  for (int64_t i = 0; i < length; i++)
    memcpy(to + i * size, from + i * step, (size_t)size);
}

/* The steps of packed colour are constants here, so that the loops become shuffles. */
SPECIALIZED void gather_sized(const char *from, int size, int step, int length, char *to) {
  if (size <= 2 && step == 2 * size)
    gather_spaced(from, size, INT64_C(2) * size, length, to);
  else if (size == 1 && step == 3)
    gather_spaced(from, size, 3, length, to);
  else if (size <= 2 && step == 4 * size)
    gather_spaced(from, size, INT64_C(4) * size, length, to);
  else
    gather_spaced(from, size, step, length, to);
}

static void gather(const CmView *view, int64_t x, int64_t y, int length, void *cells) {
  const char *from = (const char *)view->data + y * view->stride + x * view->step;
  int size = cm_type_size(view->type), shift = view->shift & 15;
  if (view->step == size)
    memcpy(cells, from, (size_t)length * (size_t)size);
  else if (size == 1)
    gather_sized(from, 1, view->step, length, cells);
  else if (size == 2)
    gather_sized(from, 2, view->step, length, cells);
  else if (size == 4)
    gather_sized(from, 4, view->step, length, cells);
  else
    gather_sized(from, 8, view->step, length, cells);
  uint16_t *words = cells;
  if (view->swapped) {
    for (int i = 0; i < length; i++)
      words[i] = __builtin_bswap16(words[i]);
  }
  for (int i = 0; shift && i < length; i++)
    words[i] >>= shift;
}

static void spread_bits(const uint16_t *restrict words, int n_words, uint8_t *restrict flags) {
  static const uint16_t bits[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                    256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  for (int word = 0; word < n_words; word++) {
    FOR_EACH(bit, LANES) {
      flags[16 * word + bit] = (words[word] & bits[bit]) != 0;
    }
  }
}

static void halves_to_floats(const uint16_t *halves, int length, float *floats) {
  int i = 0;
#ifdef __AVX2__
  for (; i + 8 <= length; i += 8)
    _mm256_storeu_ps(floats + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(halves + i))));
#elif defined(CM_NEON)
  for (; i + 4 <= length; i += 4)
    vst1q_f32(floats + i, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(halves + i))));
#endif
  for (; i < length; i++)
    floats[i] = (float)cm_half_to_double(halves[i]);
}

static void to_doubles_float16(const void *cells, int length, double *values) {
  float floats[CM_BATCH];
  halves_to_floats(cells, length, floats);
  for (int i = 0; i < length; i++)
    values[i] = floats[i];
}

#if defined(__AVX2__) || defined(CM_NEON)
/* Cuts a double to a float's digits and marks any loss in the last, so that going on from there
 * to float16 rounds as if directly. */
SPECIALIZED float rounded_to_odd(double value) {
  const uint64_t lost = (UINT64_C(1) << 29) - 1;
  CmValue cut = {.f = value};
  cut.u = (cut.u | ((cut.u & lost) + lost)) & ~lost;
  return (float)cut.f;
}
#endif

static void from_doubles_float16(const double *values, int length, void *cells) {
  uint16_t *halves = cells;
  int i = 0;
#if defined(__AVX2__) || defined(CM_NEON)
  for (; i + 8 <= length; i += 8) {
    float floats[8];
    for (int lane = 0; lane < 8; lane++)
      floats[lane] = rounded_to_odd(values[i + lane]);
#ifdef __AVX2__
    _mm_storeu_si128((__m128i *)(halves + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(floats), _MM_FROUND_TO_NEAREST_INT));
#else
    float16x8_t both = vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(floats)), vld1q_f32(floats + 4));
    vst1q_u16(halves + i, vreinterpretq_u16_f16(both));
#endif
  }
#endif
  for (; i < length; i++)
    halves[i] = cm_half_from_double(values[i]);
}

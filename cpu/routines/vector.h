/* The few operations that a compiler does not find by itself, on the level's widest registers. */
#pragma once

#include "cpu/routines/loops.h"

#ifdef __AVX512F__
#define VECTOR_BYTES 64
#define X86(operation) _mm512_##operation
typedef __m512i Register;
typedef __m256i HalfRegister;
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(operation) _mm256_##operation
typedef __m256i Register;
typedef __m128i HalfRegister;
#elif defined(CM_NEON)
#define VECTOR_BYTES 16
#else
#define VECTOR_BYTES 8
#endif

/* Each may lie anywhere, in memory of any type. */
#define VECTOR_OF(type, bytes) type __attribute__((vector_size(bytes), aligned(1), may_alias))
typedef VECTOR_OF(uint8_t, VECTOR_BYTES) Bytes;
typedef VECTOR_OF(uint16_t, VECTOR_BYTES) Shorts;
typedef VECTOR_OF(uint32_t, VECTOR_BYTES) Ints;
typedef VECTOR_OF(uint64_t, VECTOR_BYTES) Longs;
typedef VECTOR_OF(double, VECTOR_BYTES) Doubles;
typedef VECTOR_OF(float, VECTOR_BYTES / 2) HalfFloats;

enum { LANE_BYTES = 16, DOUBLES = VECTOR_BYTES / 8 };

#ifdef X86

SPECIALIZED Doubles load_floats(const void *cells) {
  return X86(cvtps_pd)(*(const HalfFloats *)cells);
}

/* The same sum, but made by the multipliers, which AMD has beside its adders. */
SPECIALIZED Doubles add_aside(Doubles a, Doubles b) {
  return X86(fmadd_pd)(a, X86(set1_pd)(1), b);
}

/* Half a vector of cells, each made twice as wide. */
SPECIALIZED Bytes load_widened(const void *cells, CmType type) {
  HalfRegister half;
  memcpy(&half, cells, sizeof half);
  return (Bytes)(type == CM_UINT8    ? X86(cvtepu8_epi16)(half)
                 : type == CM_INT8   ? X86(cvtepi8_epi16)(half)
                 : type == CM_UINT16 ? X86(cvtepu16_epi32)(half)
                                     : X86(cvtepi16_epi32)(half));
}

SPECIALIZED Shorts signed_min(Shorts a, Shorts b) {
  return (Shorts)X86(min_epi16)((Register)a, (Register)b);
}

SPECIALIZED Shorts signed_max(Shorts a, Shorts b) {
  return (Shorts)X86(max_epi16)((Register)a, (Register)b);
}

SPECIALIZED Bytes unsigned_min(Bytes a, Bytes b) {
  return (Bytes)X86(min_epu8)((Register)a, (Register)b);
}

SPECIALIZED Bytes unsigned_max(Bytes a, Bytes b) {
  return (Bytes)X86(max_epu8)((Register)a, (Register)b);
}

/* Numbers with the same sum as the bytes. */
SPECIALIZED Ints gathered_bytes(Bytes bytes) {
  return (Ints)X86(sad_epu8)((Register)bytes, (Register){0});
}

/* The signed products, added two by two in some order. */
SPECIALIZED Ints paired_products(Shorts a, Shorts b) {
  return (Ints)X86(madd_epi16)((Register)a, (Register)b);
}

/* Each lane of 16 bytes from a place of its own. */
SPECIALIZED Bytes load_lanes(const char *first, int64_t apart) {
  __m256i low = _mm256_loadu2_m128i((const __m128i *)(first + apart), (const __m128i *)first);
#if VECTOR_BYTES == 64
  __m256i high = _mm256_loadu2_m128i((const __m128i *)(first + 3 * apart),
                                     (const __m128i *)(first + 2 * apart));
  return (Bytes)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#else
  return (Bytes)low;
#endif
}

/* Within each lane, interleaves the cells of the first halves and those of the second. */
SPECIALIZED void zip(Bytes left, Bytes right, int size, Bytes *first, Bytes *second) {
  Register a = (Register)left, b = (Register)right;
  *first = (Bytes)(size == 1   ? X86(unpacklo_epi8)(a, b)
                   : size == 2 ? X86(unpacklo_epi16)(a, b)
                   : size == 4 ? X86(unpacklo_epi32)(a, b)
                               : X86(unpacklo_epi64)(a, b));
  *second = (Bytes)(size == 1   ? X86(unpackhi_epi8)(a, b)
                    : size == 2 ? X86(unpackhi_epi16)(a, b)
                    : size == 4 ? X86(unpackhi_epi32)(a, b)
                                : X86(unpackhi_epi64)(a, b));
}

#else

SPECIALIZED Doubles load_floats(const void *cells) {
#ifdef CM_NEON
  return (Doubles)vcvt_f64_f32(vld1_f32(cells));
#else
  return (Doubles){*(const float *)cells};
#endif
}

SPECIALIZED Doubles add_aside(Doubles a, Doubles b) {
  return a + b;
}

#endif

#ifdef CM_NEON

SPECIALIZED Bytes load_widened(const void *cells, CmType type) {
  return type == CM_UINT8    ? (Bytes)vmovl_u8(vld1_u8(cells))
         : type == CM_INT8   ? (Bytes)vmovl_s8(vld1_s8(cells))
         : type == CM_UINT16 ? (Bytes)vmovl_u16(vld1_u16(cells))
                             : (Bytes)vmovl_s16(vld1_s16(cells));
}

SPECIALIZED Shorts signed_min(Shorts a, Shorts b) {
  return (Shorts)vminq_s16((int16x8_t)a, (int16x8_t)b);
}

SPECIALIZED Shorts signed_max(Shorts a, Shorts b) {
  return (Shorts)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
}

SPECIALIZED Bytes unsigned_min(Bytes a, Bytes b) {
  return (Bytes)vminq_u8((uint8x16_t)a, (uint8x16_t)b);
}

SPECIALIZED Bytes unsigned_max(Bytes a, Bytes b) {
  return (Bytes)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
}

SPECIALIZED Ints gathered_bytes(Bytes bytes) {
  return (Ints)vpaddlq_u16(vpaddlq_u8((uint8x16_t)bytes));
}

SPECIALIZED Ints paired_products(Shorts left, Shorts right) {
  int16x8_t a = (int16x8_t)left, b = (int16x8_t)right;
  return (Ints)vmull_s16(vget_low_s16(a), vget_low_s16(b)) + (Ints)vmull_high_s16(a, b);
}

SPECIALIZED Bytes load_lanes(const char *first, int64_t apart) {
  return *(const Bytes *)first;
}

SPECIALIZED void zip(Bytes a, Bytes b, int size, Bytes *first, Bytes *second) {
  *first = size == 1   ? (Bytes)vzip1q_u8((uint8x16_t)a, (uint8x16_t)b)
           : size == 2 ? (Bytes)vzip1q_u16((uint16x8_t)a, (uint16x8_t)b)
           : size == 4 ? (Bytes)vzip1q_u32((uint32x4_t)a, (uint32x4_t)b)
                       : (Bytes)vzip1q_u64((uint64x2_t)a, (uint64x2_t)b);
  *second = size == 1   ? (Bytes)vzip2q_u8((uint8x16_t)a, (uint8x16_t)b)
            : size == 2 ? (Bytes)vzip2q_u16((uint16x8_t)a, (uint16x8_t)b)
            : size == 4 ? (Bytes)vzip2q_u32((uint32x4_t)a, (uint32x4_t)b)
                        : (Bytes)vzip2q_u64((uint64x2_t)a, (uint64x2_t)b);
}

#endif

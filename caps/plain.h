/* What lets the plain headers serve C, C++ and CUDA device code alike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define CM_BEGIN_DECLS extern "C" {
#define CM_END_DECLS }
#else
#define CM_BEGIN_DECLS
#define CM_END_DECLS
#endif

/* A formula that both back ends compile, so that it stands once. */
#ifdef __CUDACC__
#define CM_SHARED static inline __host__ __device__
#else
#define CM_SHARED static inline
#endif

/* One rounded product, never contracted with a following sum. Host code is compiled with
 * -ffp-contract=off. */
#ifdef __CUDA_ARCH__
#define CM_PRODUCT(a, b) __dmul_rn(a, b)
#else
#define CM_PRODUCT(a, b) ((a) * (b))
#endif

__extension__ typedef __int128 CmInt128;
__extension__ typedef unsigned __int128 CmUint128;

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

/* A formula that both back ends compile, so that it stands once. Neither fuses a product with a sum
 * unless it says fma(). */
#ifdef __CUDACC__
#define CM_SHARED static inline __host__ __device__
#else
#define CM_SHARED static inline
#endif

__extension__ typedef __int128 CmInt128;
__extension__ typedef unsigned __int128 CmUint128;

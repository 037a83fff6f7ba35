/* Element-wise arithmetic in one pass. Each step is NumPy's on the value as a float64, in the order
 * of the fields, and is skipped where it is off. */
#pragma once

#include "caps/operation.h"
#include "caps/view.h"

CM_BEGIN_DECLS

typedef enum {
  CM_MODULUS_NONE,
  CM_MODULUS_REAL,  /* numpy.mod of the double by `modulus` */
  CM_MODULUS_WHOLE, /* of an integer cell by `whole_modulus`, exactly; no step comes before it */
} CmModulusKind;

/* An integer cell that meets no step in double (a whole modulus and the clamp are none) stays an
 * integer throughout, so 64-bit values lose no bits; a bound that it passes replaces it, and is
 * converted as a double. Conversion to an integer type rounds to nearest even and saturates, and
 * NaN becomes 0; conversion to a float type rounds once. */
typedef struct {
  CmView from;
  CmView to; /* of the same size, and plain but perhaps `swapped`; may be `from` itself */
  /* Each without data, or packed, of the frame's size, and float32 or float64. */
  CmView dark, gain;
  bool has_scale, has_offset;
  double scale, offset;
  CmModulusKind modulus_kind;
  double modulus;         /* finite, above 0 */
  uint64_t whole_modulus; /* above 0 */
  double min, max;        /* as numpy.clip; the infinities where they are off */
} CmMapJob;

extern const CmOperationInfo cm_map_operation;

CM_END_DECLS

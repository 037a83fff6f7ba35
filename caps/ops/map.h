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
 * NaN becomes 0; conversion to a float type rounds once.
 *
 * A cell is invalid where its input is outside `valid`, or its value is not finite before the
 * clamp. The first kind becomes NaN, and so does an infinity that meets a clamp. An integer type
 * cannot show them, so there they are reported in a bitmap: rows of whole bytes, the leftmost cell
 * in the lowest bit. */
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
  bool has_valid;
  CmRange valid; /* in the type of `from` */
  /* Without data, or for a float `to` a packed bitmap, as uint8, of more cells that become NaN. Its
   * spare bits are zero. */
  CmView mask;

  /* The result: the bitmap of an integer `to`, in host memory; NULL where no cell is invalid. */
  const uint8_t *invalid;
} CmMapJob;

CM_SHARED int64_t cm_map_bitmap_stride(const CmMapJob *job) {
  return (job->to.width + 7) / 8;
}

/* Whether any cell could be reported. Other jobs spend nothing on looking. */
bool cm_map_may_report(const CmMapJob *job);

extern const CmOperationInfo cm_map_operation;

CM_END_DECLS

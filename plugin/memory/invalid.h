/* The cells of a frame that hold no measurement, and the meta in which they travel with it.
 *
 * In a float frame they are NaN, and no meta is needed. An integer frame has no value to spare, so
 * it carries a GstCustomMeta, which applications can attach and read too. Each field is optional:
 *
 *   valid-min, valid-max  doubles: a value outside them is invalid. This costs the kernels nothing,
 *                 and serves gap markers and fill values at an end of the type.
 *   mask          a GstBuffer: a bitmap of invalid cells (see bitmap.h). It is never changed
 *                 once it is attached, so frames share it, and readers can go by the pointer.
 *   width, height  gints: the size of the picture before any crop meta, and of the mask.
 *   type, components  a string and a gint: the sample type, and how many a pixel has.
 *   guarded       a boolean: the buffer was also given the guard meta.
 *
 * Other elements copy the meta whatever they do to the pixels. The last five fields reveal that: a
 * reader fails on a frame of another type or size. The guard is empty, and tagged so that
 * converters drop it; where it is gone, the frame may have been flipped, and a mask is not trusted.
 */
#pragma once

#include <math.h>

#include "caps/frame.h"
#include "plugin/memory/bitmap.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_INVALID_META_NAME "GstMatrixInvalidMeta"
#define GST_CUDA_MATRIX_GUARD_META_NAME "GstMatrixInvalidGuardMeta"

/* Of one matrix. A cell is invalid where it is outside the range, or masked, or not finite. */
typedef struct {
  gdouble valid_min, valid_max; /* inclusive; infinite where there is no bound */
  GstCudaMatrixBitmap mask;     /* of the matrix's size; its `buffer` is NULL where there is none */
} GstCudaMatrixInvalid;

/* Every struct starts as this: zeroed, it would hold only 0 valid. */
#define GST_CUDA_MATRIX_ALL_VALID                                                                  \
  ((GstCudaMatrixInvalid){.valid_min = -INFINITY, .valid_max = INFINITY})

/* Makes every cell valid again. */
void gst_cuda_matrix_invalid_clear(GstCudaMatrixInvalid *invalid);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixInvalid, gst_cuda_matrix_invalid_clear)

/* The copy shares the mask, and must be cleared too. */
GstCudaMatrixInvalid gst_cuda_matrix_invalid_copy(const GstCudaMatrixInvalid *invalid);

/* Whether it has neither a bound nor a mask. */
gboolean gst_cuda_matrix_invalid_is_empty(const GstCudaMatrixInvalid *invalid);

/* Masks are compared by pointer, and only then by content. */
gboolean gst_cuda_matrix_invalid_equal(const GstCudaMatrixInvalid *a,
                                       const GstCudaMatrixInvalid *b);

/* The meta. */

void gst_cuda_matrix_invalid_register(void);

/* Replaces what a writable, uncropped frame of this format says; an empty `invalid` removes it. */
void gst_cuda_matrix_invalid_attach(GstBuffer *buffer, const GstCudaMatrixFormat *format,
                                    const GstCudaMatrixInvalid *invalid);

/* Overwrites `invalid` with what the buffer says of a component of its located frame. The mask is
 * cut to the frame, and a chroma sample is masked where any of its pixels is. Frames that share a
 * mask and a crop get the same pointer. Fails where the meta is malformed or no longer fits. */
gboolean gst_cuda_matrix_invalid_get(GstBuffer *buffer, const GstCudaMatrixFrame *frame,
                                     guint component, GstCudaMatrixInvalid *invalid,
                                     GError **error);

/* Whether a meta is one of the two, which no frame that is made from this one inherits. */
gboolean gst_cuda_matrix_invalid_owns_meta(const GstMeta *meta);

/* Adding to the invalid cells. Views are in host memory, and all have one size. None of these
 * changes a mask that is already there: they make a new one, and none where no cell is found. */

void gst_cuda_matrix_invalid_add_range(GstCudaMatrixInvalid *invalid, gdouble valid_min,
                                       gdouble valid_max);

/* The cells where `marks` is not zero, as in a detector's pixel mask. */
void gst_cuda_matrix_invalid_add_nonzero(GstCudaMatrixInvalid *invalid, const CmView *marks);

/* Every cell that has this value, if a range can say exactly that: the type is an integer of at
 * most 32 bits, and the value is at an end of what is valid so far. Then no frame need be looked
 * at. */
gboolean gst_cuda_matrix_invalid_add_extreme(GstCudaMatrixInvalid *invalid, CmType type,
                                             CmValue value);

/* The cells of one frame that have this value, which their type can hold: by the above if possible,
 * else by a mask. */
void gst_cuda_matrix_invalid_add_value(GstCudaMatrixInvalid *invalid, const CmView *cells,
                                       CmValue value);

/* Using them on the host. */

/* The values of a type that are valid. */
static inline CmRange gst_cuda_matrix_invalid_range(const GstCudaMatrixInvalid *invalid,
                                                    CmType type) {
  return cm_range_new(type, invalid->valid_min, invalid->valid_max);
}

/* Whether one cell is invalid; `range` is the above, for the view's type. */
static inline gboolean gst_cuda_matrix_invalid_has(const GstCudaMatrixInvalid *invalid,
                                                   const CmRange *range, const CmView *cells,
                                                   gint64 x, gint64 y) {
  return gst_cuda_matrix_bitmap_has(&invalid->mask, x, y) ||
         !cm_range_holds(cells->type, range, cm_view_get(cells, x, y));
}

/* Writes NaN over the cells of a float view that are masked or beyond a bound. */
void gst_cuda_matrix_invalid_stamp(const GstCudaMatrixInvalid *invalid, const CmView *cells);

G_END_DECLS

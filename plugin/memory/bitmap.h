/* Sets of a matrix's cells: rows of whole bytes, the leftmost cell in the lowest bit. A bitmap
 * never changes once it is made, so it is shared by reference. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Zeroed, it is the empty set. */
typedef struct {
  GstBuffer *buffer;  /* a reference */
  const guint8 *bits; /* its bytes, readable while that is held; spare bits are zero */
  gint width, height;
} GstCudaMatrixBitmap;

static inline gsize gst_cuda_matrix_bitmap_stride(gint64 width) {
  return (gsize)(width + 7) / 8;
}

static inline gboolean gst_cuda_matrix_bitmap_has(const GstCudaMatrixBitmap *bitmap, gint64 x,
                                                  gint64 y) {
  gsize byte = (gsize)y * gst_cuda_matrix_bitmap_stride(bitmap->width) + (gsize)x / 8;
  return bitmap->bits && bitmap->bits[byte] >> (x % 8) & 1;
}

/* Zeroed bytes for a bitmap, to be filled and then given to gst_cuda_matrix_bitmap_add_bits(). */
guint8 *gst_cuda_matrix_bits_new(gint64 width, gint64 height);

static inline void gst_cuda_matrix_bits_set(guint8 *bits, gint64 width, gint64 x, gint64 y) {
  bits[(gsize)y * gst_cuda_matrix_bitmap_stride(width) + (gsize)x / 8] |= (guint8)(1 << (x % 8));
}

/* Takes the bytes, whose spare bits may be anything, and replaces `bitmap`, which is empty or has
 * this size, by the union. The union of nothing is empty. */
void gst_cuda_matrix_bitmap_add_bits(GstCudaMatrixBitmap *bitmap, guint8 *bits, gint width,
                                     gint height);

/* The same for another bitmap, which is only read. */
void gst_cuda_matrix_bitmap_add(GstCudaMatrixBitmap *bitmap, const GstCudaMatrixBitmap *other);

GstCudaMatrixBitmap gst_cuda_matrix_bitmap_ref(const GstCudaMatrixBitmap *bitmap);
void gst_cuda_matrix_bitmap_clear(GstCudaMatrixBitmap *bitmap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixBitmap, gst_cuda_matrix_bitmap_clear)

/* By pointer, and only then by content. */
gboolean gst_cuda_matrix_bitmap_equal(const GstCudaMatrixBitmap *a, const GstCudaMatrixBitmap *b);

/* How one bitmap is made of another, in this order. */
typedef struct {
  gint width, height; /* of the other */
  GstVideoRectangle window;
  guint x_shift, y_shift; /* the log2 of the cells that become one, set where any of them is */
  gboolean mirror_x, mirror_y, swap_axes;
} GstCudaMatrixBitmapCut;

/* From anyone's buffer, which is large enough. The last few results stay with it, so frames that
 * share it share them too. FALSE where it cannot be mapped. Any thread. */
gboolean gst_cuda_matrix_bitmap_cut(GstBuffer *buffer, const GstCudaMatrixBitmapCut *cut,
                                    GstCudaMatrixBitmap *result);

G_END_DECLS

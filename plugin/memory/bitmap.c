#include "plugin/memory/bitmap.h"

#include <string.h>

static gsize size_of(gint64 width, gint64 height) {
  return gst_cuda_matrix_bitmap_stride(width) * (gsize)height;
}

guint8 *gst_cuda_matrix_bits_new(gint64 width, gint64 height) {
  return g_malloc0(size_of(width, height));
}

/* Marks the buffers that are made here with the bitmap that they are. */
static G_DEFINE_QUARK(GstCudaMatrixBitmap, own);

void gst_cuda_matrix_bitmap_add_bits(GstCudaMatrixBitmap *bitmap, guint8 *bits, gint width,
                                     gint height) {
  gsize size = size_of(width, height), stride = gst_cuda_matrix_bitmap_stride(width);
  for (gsize end = stride; width % 8 != 0 && end <= size; end += stride)
    bits[end - 1] &= (1 << width % 8) - 1;
  if (!bits[0] && memcmp(bits, bits + 1, size - 1) == 0) {
    g_free(bits);
    return;
  }
  for (gsize i = 0; bitmap->bits && i < size; i++)
    bits[i] |= bitmap->bits[i];
  gst_cuda_matrix_bitmap_clear(bitmap);
  GstBuffer *buffer =
      gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, bits, size, 0, size, bits, g_free);
  *bitmap = (GstCudaMatrixBitmap){buffer, bits, width, height};
  gst_mini_object_set_qdata(GST_MINI_OBJECT(buffer), own_quark(), g_memdup2(bitmap, sizeof *bitmap),
                            g_free);
}

void gst_cuda_matrix_bitmap_add(GstCudaMatrixBitmap *bitmap, const GstCudaMatrixBitmap *other) {
  if (!bitmap->buffer)
    *bitmap = gst_cuda_matrix_bitmap_ref(other);
  else if (other->buffer && other->buffer != bitmap->buffer)
    gst_cuda_matrix_bitmap_add_bits(bitmap,
                                    g_memdup2(other->bits, size_of(other->width, other->height)),
                                    other->width, other->height);
}

GstCudaMatrixBitmap gst_cuda_matrix_bitmap_ref(const GstCudaMatrixBitmap *bitmap) {
  if (bitmap->buffer)
    gst_buffer_ref(bitmap->buffer);
  return *bitmap;
}

void gst_cuda_matrix_bitmap_clear(GstCudaMatrixBitmap *bitmap) {
  gst_clear_buffer(&bitmap->buffer);
  *bitmap = (GstCudaMatrixBitmap){0};
}

gboolean gst_cuda_matrix_bitmap_equal(const GstCudaMatrixBitmap *a, const GstCudaMatrixBitmap *b) {
  return a->buffer == b->buffer ||
         (a->buffer && b->buffer && a->width == b->width && a->height == b->height &&
          memcmp(a->bits, b->bits, size_of(a->width, a->height)) == 0);
}

/* Chroma is counted from the sample that holds the window's first pixel. */
static gint samples_in(gint pixels, guint shift) {
  return (gint)(((gint64)pixels + (1 << shift) - 1) >> shift);
}

static GstCudaMatrixBitmap make_cut(const guint8 *from, const GstCudaMatrixBitmapCut *cut) {
  const GstVideoRectangle *window = &cut->window;
  gint across = samples_in(window->w, cut->x_shift), down = samples_in(window->h, cut->y_shift);
  gint width = cut->swap_axes ? down : across, height = cut->swap_axes ? across : down;
  gint64 left = window->x >> cut->x_shift, top = window->y >> cut->y_shift;
  gint64 right = MIN((left + across) << cut->x_shift, cut->width);
  gint64 bottom = MIN((top + down) << cut->y_shift, cut->height);
  guint8 *bits = gst_cuda_matrix_bits_new(width, height);
  for (gint64 y = top << cut->y_shift; y < bottom; y++) {
    const guint8 *row = from + (gsize)y * gst_cuda_matrix_bitmap_stride(cut->width);
    gint64 v = (y >> cut->y_shift) - top;
    v = cut->mirror_y ? down - 1 - v : v;
    for (gint64 x = left << cut->x_shift; x < right; x++) {
      if (!row[x / 8]) {
        x |= 7;
      } else if (row[x / 8] >> (x % 8) & 1) {
        gint64 u = (x >> cut->x_shift) - left;
        u = cut->mirror_x ? across - 1 - u : u;
        gst_cuda_matrix_bits_set(bits, width, cut->swap_axes ? v : u, cut->swap_axes ? u : v);
      }
    }
  }
  GstCudaMatrixBitmap result = {0};
  gst_cuda_matrix_bitmap_add_bits(&result, bits, width, height);
  return result;
}

enum { KEPT_CUTS = 8 }; /* enough for the branches of a pipeline */

typedef struct {
  GstCudaMatrixBitmapCut cuts[KEPT_CUTS];
  GstCudaMatrixBitmap results[KEPT_CUTS];
  guint made;
} Kept;

static G_DEFINE_QUARK(GstCudaMatrixBitmapCuts, kept);
G_LOCK_DEFINE_STATIC(kept);

static void free_kept(gpointer data) {
  Kept *kept = data;
  for (guint i = 0; i < KEPT_CUTS; i++)
    gst_cuda_matrix_bitmap_clear(&kept->results[i]);
  g_free(kept);
}

static gboolean recall(GstBuffer *buffer, const GstCudaMatrixBitmapCut *cut,
                       GstCudaMatrixBitmap *result) {
  gboolean found = FALSE;
  G_LOCK(kept);
  const Kept *kept = gst_mini_object_get_qdata(GST_MINI_OBJECT(buffer), kept_quark());
  for (guint i = 0; kept && !found && i < KEPT_CUTS; i++) {
    found = memcmp(&kept->cuts[i], cut, sizeof *cut) == 0;
    if (found)
      *result = gst_cuda_matrix_bitmap_ref(&kept->results[i]);
  }
  G_UNLOCK(kept);
  return found;
}

static void keep(GstBuffer *buffer, const GstCudaMatrixBitmapCut *cut,
                 const GstCudaMatrixBitmap *result) {
  G_LOCK(kept);
  Kept *kept = gst_mini_object_get_qdata(GST_MINI_OBJECT(buffer), kept_quark());
  if (!kept) {
    kept = g_new0(Kept, 1);
    gst_mini_object_set_qdata(GST_MINI_OBJECT(buffer), kept_quark(), kept, free_kept);
  }
  guint oldest = kept->made++ % KEPT_CUTS;
  gst_cuda_matrix_bitmap_clear(&kept->results[oldest]);
  kept->cuts[oldest] = *cut;
  kept->results[oldest] = gst_cuda_matrix_bitmap_ref(result);
  G_UNLOCK(kept);
}

gboolean gst_cuda_matrix_bitmap_cut(GstBuffer *buffer, const GstCudaMatrixBitmapCut *cut,
                                    GstCudaMatrixBitmap *result) {
  const GstCudaMatrixBitmap *own = gst_mini_object_get_qdata(GST_MINI_OBJECT(buffer), own_quark());
  if (own) {
    GstCudaMatrixBitmapCut whole = {
        .width = own->width, .height = own->height, .window = {0, 0, own->width, own->height}};
    if (memcmp(cut, &whole, sizeof whole) == 0) {
      *result = gst_cuda_matrix_bitmap_ref(own);
      return TRUE;
    }
  }
  if (recall(buffer, cut, result))
    return TRUE;
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return FALSE;
  *result = make_cut(map.data, cut);
  gst_buffer_unmap(buffer, &map);
  keep(buffer, cut, result);
  return TRUE;
}

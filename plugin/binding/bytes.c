#include "plugin/binding/bytes.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/common/headroom.h"

enum { LARGE = 4 << 20, HUGE = 256 << 20 };

/* Whole pages, so that the mapping stays in one piece and can grow without a copy. */
static void ask_for_huge_pages(guint8 *data, gsize size) {
  gsize inset = (guintptr)data % (gsize)getpagesize();
  (void)madvise(data - inset, size + inset, MADV_HUGEPAGE);
}

static gboolean reserve(GstCudaMatrixBytes *bytes, gsize size, GError **error) {
  gsize capacity = MAX(MAX(size, 8), bytes->capacity + MIN(bytes->capacity, HUGE));
  /* The host promises memory that it does not have, and ends the process when that is written. */
  gboolean fits = capacity < HUGE || capacity - bytes->size <= gst_cuda_matrix_memory_headroom();
  guint8 *data = fits ? g_try_realloc(bytes->data, capacity) : NULL;
  if (!data) {
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
                "Out of memory for results of %zu bytes. Take them as they come from a Stream, or "
                "end the elements with a sink and use run()",
                size);
    return FALSE;
  }
  if (capacity >= LARGE)
    ask_for_huge_pages(data, capacity);
  bytes->data = data;
  bytes->capacity = capacity;
  return TRUE;
}

gpointer gst_cuda_matrix_bytes_extend(GstCudaMatrixBytes *bytes, gsize count, GError **error) {
  gsize start = bytes->size;
  if ((!bytes->data || start + count > bytes->capacity) && !reserve(bytes, start + count, error))
    return NULL;
  bytes->size += count;
  return bytes->data + start;
}

gboolean gst_cuda_matrix_bytes_append(GstCudaMatrixBytes *bytes, gconstpointer from, gsize count,
                                      GError **error) {
  gpointer to = gst_cuda_matrix_bytes_extend(bytes, count, error);
  if (to)
    memcpy(to, from, count);
  return to != NULL;
}

gboolean gst_cuda_matrix_bytes_pad(GstCudaMatrixBytes *bytes, gsize size, GError **error) {
  gsize count = size - bytes->size;
  gpointer to = gst_cuda_matrix_bytes_extend(bytes, count, error);
  if (to)
    memset(to, 0, count);
  return to != NULL;
}

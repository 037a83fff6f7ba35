#include "plugin/memory/buffer.h"

#include "plugin/common/error.h"
#include "plugin/memory/memory.h"
#include "plugin/memory/pin.h"

gboolean gst_cuda_matrix_buffer_is_exclusive(GstBuffer *buffer) {
  if (!gst_buffer_is_writable(buffer) || !gst_buffer_is_all_memory_writable(buffer))
    return FALSE;
  for (guint i = 0; i < gst_buffer_n_memory(buffer); i++) {
    if (GST_MEMORY_IS_READONLY(gst_buffer_peek_memory(buffer, i)))
      return FALSE;
  }
  GstMemory *ours = gst_cuda_matrix_memory_of(buffer);
  return !ours || !gst_cuda_matrix_memory_shares_block(ours);
}

static gboolean drop_parent(GstBuffer *buffer, GstMeta **meta, gpointer unused) {
  if ((*meta)->info->api == GST_PARENT_BUFFER_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

static GstBuffer *without_parents(GstBuffer *buffer) {
  if (buffer)
    gst_buffer_foreach_meta(buffer, drop_parent, NULL);
  return buffer;
}

/* All but the memory. That is copied too at first, or the video meta would be left out. */
static GstBuffer *shell_of(GstBuffer *model) {
  GstBuffer *shell = without_parents(gst_buffer_copy(model));
  if (shell)
    gst_buffer_remove_all_memory(shell);
  return shell;
}

GstBuffer *gst_cuda_matrix_buffer_wrap(GstAllocator *allocator, GstBuffer *buffer,
                                       gboolean is_pinned, GError **error) {
  GstBuffer *shell = shell_of(buffer);
  /* Other kinds of memory act on the end of a write map, which would come too late. */
  gboolean writable = gst_cuda_matrix_buffer_is_exclusive(buffer) &&
                      gst_memory_is_type(gst_buffer_peek_memory(buffer, 0), GST_ALLOCATOR_SYSMEM);
  GstMemory *memory =
      shell ? gst_cuda_matrix_memory_wrap(allocator, buffer, writable, is_pinned) : NULL;
  gst_buffer_unref(buffer);
  if (memory) {
    gst_buffer_append_memory(shell, memory);
  } else {
    gst_clear_buffer(&shell);
    gst_cuda_matrix_fail_to_map(error);
  }
  return shell;
}

static GstMemory *with_copied_bytes(GstMemory *ours, const GstCudaMatrixEncoded *encoded) {
  GstBuffer *bytes = without_parents(gst_buffer_copy_deep(encoded->buffer));
  GstCudaMatrixEncoded *copy = bytes
                                   ? gst_cuda_matrix_encoded_new(bytes, &encoded->job.coding,
                                                                 encoded->name, encoded->cpu, NULL)
                                   : NULL;
  return copy ? gst_cuda_matrix_memory_new_encoded(ours->allocator, copy) : NULL;
}

/* Takes the memory, which may be NULL. */
static GstBuffer *with_memory(GstBuffer *buffer, GstMemory *memory) {
  GstBuffer *shell = memory ? shell_of(buffer) : NULL;
  if (shell)
    gst_buffer_append_memory(shell, memory);
  return shell;
}

static gboolean is_plain_and_unpooled(GstBuffer *buffer) {
  for (guint i = 0; i < gst_buffer_n_memory(buffer); i++) {
    if (!gst_cuda_matrix_memory_owns_bytes(gst_buffer_peek_memory(buffer, i)))
      return FALSE;
  }
  return !buffer->pool;
}

GstBuffer *gst_cuda_matrix_buffer_detach(GstBuffer *buffer) {
  GstMemory *ours = gst_cuda_matrix_memory_of(buffer);
  g_autoptr(GstCudaMatrixEncoded) encoded = ours ? gst_cuda_matrix_memory_get_encoded(ours) : NULL;
  GstBuffer *detached = NULL;
  if (encoded && encoded->buffer->pool)
    detached = with_memory(buffer, with_copied_bytes(ours, encoded));
  else if (ours && gst_cuda_matrix_memory_is_wrapper(ours))
    detached = with_memory(buffer, gst_cuda_matrix_memory_share_block(ours));
  else if (ours ? !gst_cuda_matrix_memory_wraps_block(ours) : is_plain_and_unpooled(buffer))
    detached = gst_buffer_copy(buffer); /* a pool replaces a buffer whose memory is still shared */
  if (!detached)
    detached = gst_buffer_copy_deep(buffer);
  if (!detached)
    return buffer;
  gst_buffer_unref(buffer);
  return without_parents(detached);
}

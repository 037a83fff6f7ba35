#include "plugin/memory/decoder.h"

#include "cpu/workers.h"
#include "plugin/common/error.h"
#include "plugin/common/threads.h"
#include "plugin/memory/memory.h"

struct GstCudaMatrixDecoder {
  GstCudaMatrixDevice *cpu;
  GstAllocator *allocator;
  GstCudaMatrixThreads ahead; /* for frames with too few blocks to share out */
};

static void decode_ahead(gpointer memory, gpointer unused) {
  if (GST_MINI_OBJECT_REFCOUNT_VALUE(memory) > 1) /* else it has been dropped */
    gst_cuda_matrix_memory_decode_ahead(memory);
  gst_memory_unref(memory);
}

GstCudaMatrixDecoder *gst_cuda_matrix_decoder_new(GstElement *source, GstAllocator *downstream,
                                                  GError **error) {
  CmStatus status;
  GstCudaMatrixDevice *cpu = gst_cuda_matrix_device_open_cpu(0, &status);
  if (!cpu) {
    gst_cuda_matrix_fail(error, &status);
    return NULL;
  }
  GstCudaMatrixDecoder *self = g_new0(GstCudaMatrixDecoder, 1);
  self->cpu = cpu;
  self->ahead = (GstCudaMatrixThreads){.function = decode_ahead, .count = cm_usable_cpus()};
  gboolean pinned = gst_cuda_matrix_is_allocator(downstream);
  GstCudaMatrixStats *stats = gst_cuda_matrix_stats_new(source);
  self->allocator = pinned ? gst_object_ref(downstream) : gst_cuda_matrix_allocator_new(cpu, stats);
  gst_cuda_matrix_stats_unref(stats);
  GST_DEBUG_OBJECT(source, "encoded frames will lie in %s memory", pinned ? "pinned" : "ordinary");
  return self;
}

static void finalize(gpointer data) {
  GstCudaMatrixDecoder *self = data;
  gst_cuda_matrix_threads_stop(&self->ahead);
  gst_object_unref(self->allocator);
  gst_cuda_matrix_device_unref(self->cpu);
}

void gst_cuda_matrix_decoder_free(GstCudaMatrixDecoder *decoder) {
  finalize(decoder);
  g_free(decoder);
}

gboolean gst_cuda_matrix_decoder_suits(const GstCudaMatrixFormat *format) {
  return !format->swapped && !format->cuda_memory && format->n_planes == 1 &&
         format->size == gst_cuda_matrix_row_size(format) * (gsize)format->height;
}

static GstBuffer *buffer_of(GstMemory *memory) {
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, memory);
  return buffer;
}

GstBuffer *gst_cuda_matrix_decoder_room(GstCudaMatrixDecoder *decoder, gsize size, guint8 **bytes,
                                        GError **error) {
  GstAllocationParams params = {.padding = gst_cuda_matrix_shelf_round(size) - size};
  GstMemory *memory = gst_allocator_alloc(decoder->allocator, size, &params);
  *bytes = gst_cuda_matrix_memory_host(memory, NULL, error);
  if (*bytes)
    return buffer_of(memory);
  gst_memory_unref(memory);
  return NULL;
}

GstBuffer *gst_cuda_matrix_decoder_seal(GstCudaMatrixDecoder *decoder, GstBuffer *bytes,
                                        const CmCoding *coding, const gchar *name, GError **error) {
  GstCudaMatrixEncoded *encoded =
      gst_cuda_matrix_encoded_new(bytes, coding, name, decoder->cpu, error);
  if (!encoded)
    return NULL;
  gboolean ahead = gst_cuda_matrix_encoded_is_for_host(encoded) &&
                   gst_cuda_matrix_allocator_has_decoded(decoder->allocator);
  GstMemory *memory = gst_cuda_matrix_memory_new_encoded(decoder->allocator, encoded);
  if (ahead)
    gst_cuda_matrix_threads_push(&decoder->ahead, gst_memory_ref(memory));
  return buffer_of(memory);
}

GstCudaMatrixEncoded *gst_cuda_matrix_buffer_get_encoded(GstBuffer *buffer) {
  GstMemory *memory = gst_cuda_matrix_memory_of(buffer);
  return memory ? gst_cuda_matrix_memory_get_encoded(memory) : NULL;
}

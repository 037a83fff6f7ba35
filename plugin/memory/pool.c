#include "plugin/memory/pool.h"

#include "plugin/memory/memory.h"

G_DECLARE_FINAL_TYPE(GstCudaMatrixPool, gst_cuda_matrix_pool, GST, CUDA_MATRIX_POOL,
                     GstVideoBufferPool)

struct _GstCudaMatrixPool {
  GstVideoBufferPool parent;
  GstAllocator *allocator;
  GstBufferPoolClass *maker; /* the video pool's class for video, the plain pool's for the rest */
};

G_DEFINE_TYPE(GstCudaMatrixPool, gst_cuda_matrix_pool, GST_TYPE_VIDEO_BUFFER_POOL)

#define VIDEO_POOL GST_BUFFER_POOL_CLASS(gst_cuda_matrix_pool_parent_class)

static gboolean pool_set_config(GstBufferPool *pool, GstStructure *config) {
  GstCudaMatrixPool *self = GST_CUDA_MATRIX_POOL(pool);
  GstCaps *caps = NULL;
  GstAllocator *allocator = NULL;
  GstAllocationParams params = {0};
  if (!gst_buffer_pool_config_get_params(config, &caps, NULL, NULL, NULL))
    return FALSE;
  gst_buffer_pool_config_get_allocator(config, &allocator, &params);
  /* Our allocator aligns by itself. Asked for here, that would also pad the rows for a user who
   * sets the video alignment option, and such frames cannot always be rewritten in place. */
  if (!self->allocator)
    params.align |= 63;
  if (self->allocator || !allocator)
    allocator = self->allocator;
  gst_buffer_pool_config_set_allocator(config, allocator, &params);

  gboolean video = caps && gst_caps_get_size(caps) > 0 &&
                   gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw");
  self->maker = video ? VIDEO_POOL : g_type_class_peek(GST_TYPE_BUFFER_POOL);
  return self->maker->set_config(pool, config);
}

static GstFlowReturn pool_alloc_buffer(GstBufferPool *pool, GstBuffer **buffer,
                                       GstBufferPoolAcquireParams *params) {
  return GST_CUDA_MATRIX_POOL(pool)->maker->alloc_buffer(pool, buffer, params);
}

static void pool_reset_buffer(GstBufferPool *pool, GstBuffer *buffer) {
  GstMemory *memory = gst_cuda_matrix_memory_of(buffer);
  /* Memory that is still shared lives on in another buffer. */
  if (memory && gst_memory_is_writable(memory))
    gst_cuda_matrix_memory_forget(memory);
  VIDEO_POOL->reset_buffer(pool, buffer);
}

static gboolean pool_stop(GstBufferPool *pool) {
  GstCudaMatrixPool *self = GST_CUDA_MATRIX_POOL(pool);
  gboolean stopped = VIDEO_POOL->stop(pool);
  if (self->allocator)
    gst_cuda_matrix_allocator_trim(self->allocator);
  return stopped;
}

static void pool_finalize(GObject *object) {
  gst_clear_object(&GST_CUDA_MATRIX_POOL(object)->allocator);
  G_OBJECT_CLASS(gst_cuda_matrix_pool_parent_class)->finalize(object);
}

static void gst_cuda_matrix_pool_class_init(GstCudaMatrixPoolClass *klass) {
  GstBufferPoolClass *pool_class = GST_BUFFER_POOL_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = pool_finalize;
  pool_class->set_config = pool_set_config;
  pool_class->alloc_buffer = pool_alloc_buffer;
  pool_class->reset_buffer = pool_reset_buffer;
  pool_class->stop = pool_stop;
}

static void gst_cuda_matrix_pool_init(GstCudaMatrixPool *self) {}

GstBufferPool *gst_cuda_matrix_pool_new(GstAllocator *allocator) {
  GstCudaMatrixPool *self = g_object_new(gst_cuda_matrix_pool_get_type(), NULL);
  self->allocator = allocator ? gst_object_ref(allocator) : NULL;
  return gst_object_ref_sink(self);
}

gboolean gst_cuda_matrix_pool_configure(GstBufferPool *pool, GstCaps *caps,
                                        const GstCudaMatrixFormat *format, gboolean video_meta) {
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, (guint)format->size, 0, 0);
  if (video_meta && format->kind == GST_CUDA_MATRIX_KIND_VIDEO)
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  return gst_buffer_pool_set_config(pool, config);
}

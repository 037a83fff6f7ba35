#include "plugin/device/interop.h"

#include <dlfcn.h>

#include "plugin/common/error.h"

#define LIBRARY "libgstcuda-1.0.so.0"

/* The start of the public GstCudaMemory, which is the same in every version. */
typedef struct {
  GstMemory memory;
  GstObject *context;
} CudaMemory;

typedef struct {
  gboolean (*load_driver)(void);
  void (*register_allocator)(void);
  gpointer (*context_handle)(GstObject *context);
  GstObject *(*wrap_context)(gpointer handle, int device);
  GstBufferPool *(*new_pool)(GstObject *context);
  gpointer (*memory_stream)(GstMemory *memory); /* from 1.24 */
  gpointer (*stream_handle)(gpointer stream);   /* from 1.24 */
} Library;

/* The copy beside the GStreamer that is running comes first: the system's may be another version.
 */
static void *open_library(void) {
  Dl_info core;
  void *handle = NULL;
  if (dladdr((void *)gst_version, &core)) {
    g_autofree gchar *directory = g_path_get_dirname(core.dli_fname);
    g_autofree gchar *path = g_build_filename(directory, LIBRARY, NULL);
    handle = dlopen(path, RTLD_NOW);
  }
  return handle ? handle : dlopen(LIBRARY, RTLD_NOW);
}

static gpointer load(gpointer unused) {
  static Library found;
  void *handle = open_library();
  if (!handle) {
    GST_INFO("no CUDA memory without %s", LIBRARY);
    return NULL;
  }
  found.load_driver = dlsym(handle, "gst_cuda_load_library");
  found.register_allocator = dlsym(handle, "gst_cuda_memory_init_once");
  found.context_handle = dlsym(handle, "gst_cuda_context_get_handle");
  found.wrap_context = dlsym(handle, "gst_cuda_context_new_wrapped");
  found.new_pool = dlsym(handle, "gst_cuda_buffer_pool_new");
  found.memory_stream = dlsym(handle, "gst_cuda_memory_get_stream");
  found.stream_handle = dlsym(handle, "gst_cuda_stream_get_handle");
  if (!found.load_driver || !found.register_allocator || !found.context_handle ||
      !found.wrap_context || !found.new_pool || !found.load_driver())
    return NULL;
  found.register_allocator();
  return &found;
}

static const Library *library(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, load, NULL);
}

gpointer gst_cuda_matrix_interop_handle(GstObject *context) {
  return library() ? library()->context_handle(context) : NULL;
}

GstObject *gst_cuda_matrix_interop_wrap(const CmDevice *device) {
  return device->context && library() ? library()->wrap_context(device->context, device->id) : NULL;
}

GstObject *gst_cuda_matrix_interop_context_of(GstBuffer *buffer) {
  if (gst_buffer_n_memory(buffer) != 1)
    return NULL;
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  gboolean cuda = memory->allocator && gst_memory_is_type(memory, "gst.cuda.memory");
  return cuda ? ((CudaMemory *)memory)->context : NULL;
}

static gboolean await_stream(CmLane *lane, gpointer stream, GError **error) {
  CmStatus status;
  return lane->device->backend->await_stream(lane, stream, &status) ||
         gst_cuda_matrix_fail(error, &status);
}

gboolean gst_cuda_matrix_interop_await(GstMemory *memory, CmLane *lane, GError **error) {
  gpointer stream = library()->memory_stream ? library()->memory_stream(memory) : NULL;
  return !stream || await_stream(lane, library()->stream_handle(stream), error);
}

/* GStreamer's streams are blocking ones, and a point in the default stream follows all of those. */
gboolean gst_cuda_matrix_interop_await_readers(CmLane *lane, GError **error) {
  return !library()->memory_stream || await_stream(lane, NULL, error);
}

GstBufferPool *gst_cuda_matrix_interop_pool_new(GstObject *context) {
  return library()->new_pool(context);
}

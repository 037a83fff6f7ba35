/* Shows the thread sanitizer the synchronization that it cannot see: GLib's mutexes are futexes,
 * and the reference counts of GLib and GStreamer change in code that is not instrumented. These
 * stand in front of the libraries' functions, so nothing of the plugin need be suppressed. */
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

#define EXPORTED __attribute__((visibility("default")))

/* GLib's constructor locks mutexes, so the next definition is looked up on first use. */
#define REAL(name)                                                                                 \
  ({                                                                                               \
    static void *known;                                                                            \
    void *found = __atomic_load_n(&known, __ATOMIC_RELAXED);                                       \
    if (!found)                                                                                    \
      __atomic_store_n(&known, found = dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);                 \
    (__typeof__(&(name)))found;                                                                    \
  })

#define LOCK(prefix, Type)                                                                         \
  EXPORTED void prefix##_lock(Type *mutex) { /* NOLINT(bugprone-macro-parentheses) */              \
    REAL(prefix##_lock)(mutex);                                                                    \
    __tsan_acquire(mutex);                                                                         \
  }                                                                                                \
  EXPORTED gboolean prefix##_trylock(Type *mutex) { /* NOLINT(bugprone-macro-parentheses) */       \
    gboolean locked = REAL(prefix##_trylock)(mutex);                                               \
    if (locked)                                                                                    \
      __tsan_acquire(mutex);                                                                       \
    return locked;                                                                                 \
  }                                                                                                \
  EXPORTED void prefix##_unlock(Type *mutex) { /* NOLINT(bugprone-macro-parentheses) */            \
    __tsan_release(mutex);                                                                         \
    REAL(prefix##_unlock)(mutex);                                                                  \
  }

LOCK(g_mutex, GMutex)
LOCK(g_rec_mutex, GRecMutex)

EXPORTED void g_cond_wait(GCond *cond, GMutex *mutex) {
  __tsan_release(mutex);
  REAL(g_cond_wait)(cond, mutex);
  __tsan_acquire(mutex);
}

EXPORTED gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
  __tsan_release(mutex);
  gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
  __tsan_acquire(mutex);
  return signalled;
}

EXPORTED gboolean(g_once_init_enter)(volatile void *location) {
  gboolean first = REAL(g_once_init_enter)(location);
  __tsan_acquire((void *)location);
  return first;
}

EXPORTED void(g_once_init_leave)(volatile void *location, gsize result) {
  __tsan_release((void *)location);
  REAL(g_once_init_leave)(location, result);
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box) {
  __tsan_acquire(box);
  clear_box(box);
}

EXPORTED void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func) {
  __tsan_release(mem_block);
  clear_box = clear_func;
  REAL(g_atomic_rc_box_release_full)(mem_block, clear_func ? acquire_and_clear : NULL);
}

static void let_go_of(GstBuffer *buffer) {
  __tsan_release(buffer);
  for (guint i = 0; i < gst_buffer_n_memory(buffer); i++)
    __tsan_release(gst_buffer_peek_memory(buffer, i));
}

static void take_over(GstBuffer *buffer) {
  __tsan_acquire(buffer);
  for (guint i = 0; i < gst_buffer_n_memory(buffer); i++)
    __tsan_acquire(gst_buffer_peek_memory(buffer, i));
}

static gboolean dispose_memory(GstMiniObject *memory) {
  __tsan_acquire(memory);
  return TRUE;
}

/* A buffer drops its references to its memories within the library. */
EXPORTED void gst_memory_init(GstMemory *mem, GstMemoryFlags flags, GstAllocator *allocator,
                              GstMemory *parent, gsize maxsize, gsize align, gsize offset,
                              gsize size) {
  REAL(gst_memory_init)(mem, flags, allocator, parent, maxsize, align, offset, size);
  mem->mini_object.dispose = dispose_memory;
}

static void (*release_to_pool)(GstBufferPool *pool, GstBuffer *buffer);

static void let_go_and_release(GstBufferPool *pool, GstBuffer *buffer) {
  let_go_of(buffer);
  release_to_pool(pool, buffer);
}

/* A pool resets a buffer after its last reference has gone. Subclasses inherit this entry. */
EXPORTED void gst_init(int *argc, char **argv[]) {
  REAL(gst_init)(argc, argv);
  GstBufferPoolClass *klass = g_type_class_ref(GST_TYPE_BUFFER_POOL);
  release_to_pool = klass->release_buffer;
  klass->release_buffer = let_go_and_release;
}

/* All but the last reference are dropped here, in sight of the sanitizer. */
EXPORTED void gst_mini_object_unref(GstMiniObject *mini_object) {
  gint count = __atomic_load_n(&mini_object->refcount, __ATOMIC_ACQUIRE);
  while (count > 1) {
    if (__atomic_compare_exchange_n(&mini_object->refcount, &count, count - 1, FALSE,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      return;
  }
  if (GST_IS_BUFFER(mini_object))
    let_go_of(GST_BUFFER(mini_object));
  REAL(gst_mini_object_unref)(mini_object);
}

EXPORTED void gst_buffer_unmap(GstBuffer *buffer, GstMapInfo *info) {
  __tsan_release(info->memory);
  REAL(gst_buffer_unmap)(buffer, info);
}

/* A pool hands a buffer on through a queue of atomics, once no other buffer shares its memory. */
EXPORTED GstFlowReturn gst_buffer_pool_acquire_buffer(GstBufferPool *pool, GstBuffer **buffer,
                                                      GstBufferPoolAcquireParams *params) {
  GstFlowReturn flow = REAL(gst_buffer_pool_acquire_buffer)(pool, buffer, params);
  if (flow == GST_FLOW_OK)
    take_over(*buffer);
  return flow;
}

/* These two are true only once every other holder has let go. */
EXPORTED gboolean gst_mini_object_is_writable(const GstMiniObject *mini_object) {
  gboolean writable = REAL(gst_mini_object_is_writable)(mini_object);
  if (writable) {
    __tsan_acquire((void *)mini_object);
    __tsan_acquire((void *)&mini_object->refcount);
  }
  return writable;
}

EXPORTED gboolean gst_buffer_is_all_memory_writable(GstBuffer *buffer) {
  gboolean writable = REAL(gst_buffer_is_all_memory_writable)(buffer);
  if (writable && gst_buffer_is_writable(buffer))
    take_over(buffer);
  return writable;
}

EXPORTED void g_object_unref(gpointer object) {
  __tsan_release(object);
  __tsan_acquire(object);
  REAL(g_object_unref)(object);
}

/* Of other people's libraries the sanitizer sees only the calls to the C library, which proves
 * nothing either way. */
EXPORTED const char *__tsan_default_suppressions(void);
EXPORTED const char *__tsan_default_suppressions(void) {
  return "called_from_lib:libglib-2.0.so\n"
         "called_from_lib:libgobject-2.0.so\n"
         "called_from_lib:libgstreamer-1.0.so\n"
         "called_from_lib:libgstbase-1.0.so\n"
         "called_from_lib:libcairo.so\n"
         "called_from_lib:libpixman-1.so\n"
         "called_from_lib:libfontconfig.so\n"
         "called_from_lib:libfreetype.so\n";
}

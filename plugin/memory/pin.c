#include "plugin/memory/pin.h"

#include "plugin/common/error.h"
#include "plugin/device/budget.h"

/* Less than this is staged faster than it is looked up, and shares pages with its neighbours. */
enum { LEAST_SIZE = 64 << 10 };

/* The system allocator puts a few fields of its own between a GstMemory and its bytes. */
enum { HEADER_ROOM = 64 };

typedef struct {
  gconstpointer first_seen_by; /* a thread: the branches of a tee see a frame once each */
  gboolean refused;
  GstCudaMatrixDevice *device; /* once pinned */
  guint8 *data;
  gsize size;
} Sighting;

G_LOCK_DEFINE_STATIC(sightings);

static GQuark sighting_quark(void) {
  return g_quark_from_static_string("GstCudaMatrixSighting");
}

/* Runs before the memory's bytes are freed. */
static void sighting_free(gpointer data) {
  Sighting *sighting = data;
  if (sighting->device) {
    sighting->device->backend->unpin(sighting->device->handle, sighting->data);
    gst_cuda_matrix_budget_refund(sighting->size);
    gst_cuda_matrix_device_unref(sighting->device);
  }
  g_free(sighting);
}

gboolean gst_cuda_matrix_memory_owns_bytes(GstMemory *memory) {
  GstMapInfo map;
  if (memory->parent || !memory->allocator || !gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM) ||
      !gst_memory_map(memory, &map, GST_MAP_READ))
    return FALSE;
  guintptr distance = (guintptr)map.data - memory->offset - (guintptr)memory;
  gst_memory_unmap(memory, &map);
  return distance <= sizeof(GstMemory) + HEADER_ROOM + memory->align;
}

static void pin(Sighting *sighting, GstCudaMatrixDevice *device) {
  CmStatus status;
  if (!gst_cuda_matrix_budget_claim(sighting->size))
    return;
  if (device->backend->pin(device->handle, sighting->data, sighting->size, &status)) {
    sighting->device = gst_cuda_matrix_device_ref(device);
    return;
  }
  GST_INFO("staging instead: %s", status.text);
  gst_cuda_matrix_budget_refund(sighting->size);
  sighting->refused = TRUE;
}

gboolean gst_cuda_matrix_pin_in_place(GstCudaMatrixDevice *device, GstBuffer *buffer,
                                      guint8 *data) {
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  if (memory->size < LEAST_SIZE)
    return FALSE;
  G_LOCK(sightings);
  Sighting *sighting = gst_mini_object_get_qdata(GST_MINI_OBJECT(memory), sighting_quark());
  if (!sighting && buffer->pool && gst_cuda_matrix_memory_owns_bytes(memory)) {
    sighting = g_new0(Sighting, 1);
    sighting->first_seen_by = g_thread_self();
    sighting->data = data - memory->offset;
    sighting->size = memory->maxsize;
    gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), sighting_quark(), sighting, sighting_free);
  } else if (sighting && !sighting->device && !sighting->refused &&
             sighting->first_seen_by == g_thread_self()) {
    pin(sighting, device);
  }
  gboolean pinned = sighting && sighting->device;
  G_UNLOCK(sightings);
  return pinned;
}

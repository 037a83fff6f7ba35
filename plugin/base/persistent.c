#include "plugin/base/persistent.h"

#include "plugin/base/engine.h"
#include "plugin/common/error.h"
#include "plugin/common/headroom.h"

struct GstCudaMatrixPersistent {
  CmView view; /* in `block`, or until its first use on the host */
  GstCudaMatrixBlock *block;
};

static gsize row_size(const CmView *view) {
  return (gsize)((view->width - 1) * view->step + cm_type_size(view->type));
}

static gsize span(const CmView *view) {
  return (gsize)((view->height - 1) * view->stride) + row_size(view);
}

GstCudaMatrixPersistent *gst_cuda_matrix_persistent_new(const CmView *matrix) {
  GstCudaMatrixPersistent *stored = g_new0(GstCudaMatrixPersistent, 1);
  stored->view = *matrix;
  return stored;
}

void gst_cuda_matrix_persistent_free(GstCudaMatrixPersistent *stored) {
  if (stored && stored->block)
    gst_cuda_matrix_block_unref(stored->block);
  else if (stored)
    g_free(stored->view.data);
  g_free(stored);
}

const CmView *gst_cuda_matrix_persistent_shape(const GstCudaMatrixPersistent *stored) {
  return &stored->view;
}

static gboolean move_to_host(GstCudaMatrixPersistent *stored, CmStatus *status) {
  GstCudaMatrixBlock *block = stored->block;
  gsize size = span(&stored->view);
  g_autofree gpointer host = g_try_malloc(size);
  if (!host)
    return cm_fail(status, CM_ERROR_MEMORY, "no memory for a stored frame of %zu bytes", size);
  CmCopy copy = {.to = host, .from = block->data, .bytes = size, .rows = 1};
  if (!gst_cuda_matrix_device_copy(block->device, block->fence, &copy, status))
    return FALSE;
  stored->view.data = g_steal_pointer(&host);
  g_clear_pointer(&stored->block, gst_cuda_matrix_block_unref);
  return TRUE;
}

GstCudaMatrixPersistent *gst_cuda_matrix_persistent_to_real(GstCudaMatrixPersistent *stored,
                                                            const GstCudaMatrixInvalid *invalid,
                                                            GError **error) {
  const CmView *from = &stored->view;
  CmStatus status;
  if (stored->block && !move_to_host(stored, &status)) {
    gst_cuda_matrix_fail(error, &status);
    return NULL;
  }
  gdouble *values = g_try_malloc_n((gsize)(from->width * from->height), sizeof *values);
  if (!values) {
    cm_fail(&status, CM_ERROR_MEMORY, "no memory for a frame with its invalid cells marked");
    gst_cuda_matrix_fail(error, &status);
    return NULL;
  }
  CmView real = cm_view_packed(values, CM_FLOAT64, from->width, from->height);
  CmRange range = gst_cuda_matrix_invalid_range(invalid, from->type);
  for (gint64 y = 0; y < from->height; y++) {
    for (gint64 x = 0; x < from->width; x++)
      *values++ = gst_cuda_matrix_invalid_has(invalid, &range, from, x, y)
                      ? NAN
                      : cm_value_to_double(from->type, cm_view_get(from, x, y));
  }
  return gst_cuda_matrix_persistent_new(&real);
}

static gboolean move_to_device(GstCudaMatrixPersistent *stored, GstCudaMatrixEngine *engine,
                               CmStatus *status) {
  gsize size = span(&stored->view);
  GstCudaMatrixBlock *block = gst_cuda_matrix_shelf_take(engine->shelf, size, status);
  if (!block)
    return FALSE;
  CmCopy copy = {.to = block->data, .from = stored->view.data, .bytes = size, .rows = 1};
  if (!gst_cuda_matrix_device_copy(engine->device, NULL, &copy, status)) {
    gst_cuda_matrix_block_unref(block);
    return FALSE;
  }
  g_free(stored->view.data);
  stored->view.data = block->data;
  stored->block = block;
  return TRUE;
}

static gboolean place(GstCudaMatrixFlight *flight, GstCudaMatrixPersistent *stored,
                      CmStatus *status) {
  GstCudaMatrixEngine *engine = flight->engine;
  if (stored->block && stored->block->device != engine->device && !move_to_host(stored, status))
    return FALSE;
  if (!stored->block && !move_to_device(stored, engine, status))
    return FALSE;
  g_ptr_array_add(flight->blocks, gst_cuda_matrix_block_ref(stored->block));
  CmFence *fence = stored->block->fence;
  return !fence || engine->backend->await(gst_cuda_matrix_flight_lane(flight), fence, status);
}

gboolean gst_cuda_matrix_slot_place(GstCudaMatrixSlot *slot, GstCudaMatrixPersistent *stored,
                                    CmView *view, GError **error) {
  CmStatus status;
  if (!place((GstCudaMatrixFlight *)slot, stored, &status))
    return gst_cuda_matrix_fail(error, &status);
  *view = stored->view;
  return TRUE;
}

GstCudaMatrixPersistent *gst_cuda_matrix_slot_reserve(GstCudaMatrixSlot *slot, gsize size,
                                                      GError **error) {
  GstCudaMatrixEngine *engine = ((GstCudaMatrixFlight *)slot)->engine;
  GstCudaMatrixBlock *block = NULL;
  CmStatus status;
  gst_cuda_matrix_shelf_empty(engine->shelf); /* of the state that this one replaces */
  /* The host promises memory that it does not have, and ends the process when that is written. */
  if (engine->backend->discrete || size <= gst_cuda_matrix_memory_headroom())
    block = gst_cuda_matrix_shelf_take(engine->shelf, size, &status);
  else
    cm_fail(&status, CM_ERROR_MEMORY, "this process cannot have so much memory");
  if (!block) {
    gst_cuda_matrix_fail(error, &status);
    return NULL;
  }
  CmView bytes = cm_view_packed(block->data, CM_UINT8, (gint64)size, 1);
  GstCudaMatrixPersistent *stored = gst_cuda_matrix_persistent_new(&bytes);
  stored->block = block;
  return stored;
}

gboolean gst_cuda_matrix_slot_modify(GstCudaMatrixSlot *slot, GstCudaMatrixPersistent *stored,
                                     CmView *view, GError **error) {
  if (!gst_cuda_matrix_slot_place(slot, stored, view, error))
    return FALSE;
  g_ptr_array_add(((GstCudaMatrixFlight *)slot)->modified, stored->block);
  return TRUE;
}

GstCudaMatrixPersistent *gst_cuda_matrix_slot_store(GstCudaMatrixSlot *slot, const CmView *view,
                                                    GError **error) {
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  CmView kept = *view;
  flight->has_effects = TRUE;
  gsize row = row_size(view);
  kept.stride = MIN(view->stride, (gint64)GST_ROUND_UP_16(row));
  GstCudaMatrixBlock *block = gst_cuda_matrix_flight_take_block(flight, span(&kept), error);
  if (!block)
    return NULL;
  kept.data = block->data;
  gboolean one_run = kept.stride == view->stride;
  CmCopy copy = {.to = kept.data,
                 .from = view->data,
                 .bytes = one_run ? span(view) : row,
                 .rows = one_run ? 1 : (gsize)view->height,
                 .to_stride = (gsize)kept.stride,
                 .from_stride = (gsize)view->stride};
  CmStatus status;
  if (!flight->engine->backend->copy(gst_cuda_matrix_flight_lane(flight), &copy, &status) ||
      !gst_cuda_matrix_flight_fence_off(flight, block, &status)) {
    gst_cuda_matrix_fail(error, &status);
    return NULL;
  }
  GstCudaMatrixPersistent *stored = gst_cuda_matrix_persistent_new(&kept);
  stored->block = gst_cuda_matrix_block_ref(block);
  return stored;
}

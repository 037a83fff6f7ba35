#include "plugin/files/buffers.h"

#include <string.h>

#include "caps/fail.h"
#include "caps/frame.h"
#include "plugin/results/origin.h"

enum { ALIGNMENT_MASK = 63 };

GstCaps *gst_cuda_matrix_source_caps(const GstCudaMatrixShape *shape, gint fps_n, gint fps_d) {
  static const GstCudaMatrixKind kinds[] = {GST_CUDA_MATRIX_KIND_MATRIX, GST_CUDA_MATRIX_KIND_VIDEO,
                                            GST_CUDA_MATRIX_KIND_TENSOR};
  if (!shape)
    return gst_caps_from_string("application/x-matrix; "
                                "video/x-raw, format = { GRAY8, GRAY16_LE, GRAY16_BE }; "
                                "other/tensors, format = static, num_tensors = 1");
  GstCaps *all = gst_caps_new_empty();
  for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
    GstCaps *caps = gst_cuda_matrix_caps_new(kinds[i], shape->type, (gint)shape->width,
                                             (gint)shape->height, fps_n, fps_d);
    if (caps)
      gst_caps_append(all, caps);
  }
  if (shape->type == CM_UINT16) { /* pngenc takes only one byte order */
    GstCaps *swapped = gst_caps_copy_nth(all, 1);
    gst_caps_set_simple(swapped, "format", G_TYPE_STRING, GST_VIDEO_OE(GRAY16), NULL);
    gst_caps_append(all, swapped);
  }
  return all;
}

static void align_allocations(GstQuery *query) {
  GstAllocator *allocator = NULL;
  GstAllocationParams params;
  gst_allocation_params_init(&params);
  if (gst_query_get_n_allocation_params(query) == 0)
    gst_query_add_allocation_param(query, NULL, &params);
  gst_query_parse_nth_allocation_param(query, 0, &allocator, &params);
  params.align |= ALIGNMENT_MASK;
  gst_query_set_nth_allocation_param(query, 0, allocator, &params);
  gst_clear_object(&allocator);
}

void gst_cuda_matrix_source_choose_pool(GstQuery *query, const GstCudaMatrixFormat *format) {
  GstBufferPool *pool = NULL;
  guint least = 0, most = 0;
  if (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, &least, &most);
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
  if (format->size > 0 && gst_cuda_matrix_fits_a_pool(format))
    gst_query_add_allocation_pool(query, pool, (guint)format->size, pool ? least : 0, most);
  gst_clear_object(&pool);
  align_allocations(query);
}

gboolean gst_cuda_matrix_source_check_memory(GstCudaMatrixReader *reader,
                                             const GstCudaMatrixShape *shape, GError **error) {
  g_autofree gpointer trial = NULL;
  return gst_cuda_matrix_input_allocate(gst_cuda_matrix_reader_input(reader), &trial,
                                        gst_cuda_matrix_shape_bytes(shape), error);
}

GstFlowReturn gst_cuda_matrix_source_acquire(GstBaseSrc *source, const GstCudaMatrixReader *reader,
                                             const GstCudaMatrixFormat *format, gboolean waits,
                                             GstBuffer **buffer, GError **error) {
  const GstCudaMatrixInput *input = &reader->input;
  gsize size = format->size;
  GstBufferPoolAcquireParams params = {.flags = waits ? 0 : GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
  g_autoptr(GstBufferPool) pool = gst_base_src_get_buffer_pool(source);
  if (pool) {
    GstFlowReturn flow = gst_buffer_pool_acquire_buffer(pool, buffer, &params);
    if (flow == GST_FLOW_ERROR)
      gst_cuda_matrix_input_fail(input, error, "the pool has no memory for %zu bytes", size);
    return flow;
  }
  gpointer data = NULL;
  if (!gst_cuda_matrix_input_allocate(input, &data, size, error))
    return GST_FLOW_ERROR;
  *buffer = gst_buffer_new_wrapped(data, size);
  return GST_FLOW_OK;
}

/* Moves packed rows to the plane's stride, the last first, and clears what lies between them. */
static void spread_rows(const CmPlane *plane, guint8 *data, gsize size) {
  gsize row = (gsize)(plane->width * plane->cell_size), stride = (gsize)plane->stride;
  for (gsize y = (gsize)plane->height; stride > row && y-- > 0;) {
    memmove(data + y * stride, data + y * row, row);
    memset(data + y * stride + row, 0, MIN(stride, size - y * stride) - row);
  }
}

void gst_cuda_matrix_source_set_origin(const GstCudaMatrixReader *reader, GstBuffer *buffer) {
  GstCudaMatrixPlace places[GST_CUDA_MATRIX_MAX_RANK];
  gint n_places = gst_cuda_matrix_reader_places(reader, places);
  if (gst_cuda_matrix_reader_member(reader))
    gst_cuda_matrix_origin_set_file(buffer, gst_cuda_matrix_reader_member(reader));
  for (gint i = 0; i < n_places; i++)
    gst_cuda_matrix_origin_set_index(buffer, places[i].name, places[i].index);
}

gboolean gst_cuda_matrix_source_write(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                                      gboolean (*read)(gpointer data, gpointer cells,
                                                       GError **error),
                                      gpointer data, GError **error) {
  GstCudaMatrixFrame frame;
  GstMapInfo map;
  if (!gst_cuda_matrix_frame_locate(&frame, format, buffer, error))
    return FALSE;
  if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE))
    return gst_cuda_matrix_fail_to_map(error);
  guint8 *cells = map.data + frame.offsets[0];
  gboolean ok = read(data, cells, error);
  if (ok && format->swapped)
    gst_cuda_matrix_swap_bytes(cells, (gsize)format->width * (gsize)format->height,
                               sizeof(guint16));
  if (ok)
    spread_rows(&frame.planes[0], cells, map.size - frame.offsets[0]);
  gst_buffer_unmap(buffer, &map);
  return ok;
}

static gboolean read_found(gpointer reader, gpointer cells, GError **error) {
  return gst_cuda_matrix_reader_read(reader, cells, error);
}

gboolean gst_cuda_matrix_source_fill(GstCudaMatrixReader *reader, const GstCudaMatrixFormat *format,
                                     GstBuffer *buffer, GError **error) {
  if (!gst_cuda_matrix_source_write(format, buffer, read_found, reader, error))
    return FALSE;
  gst_cuda_matrix_invalid_attach(buffer, format, gst_cuda_matrix_reader_invalid(reader));
  gst_cuda_matrix_source_set_origin(reader, buffer);
  return TRUE;
}

GstFlowReturn gst_cuda_matrix_source_read(GstBaseSrc *source, GstCudaMatrixReader *reader,
                                          const GstCudaMatrixFormat *format, GstBuffer **buffer,
                                          GError **error) {
  GstFlowReturn flow = gst_cuda_matrix_source_acquire(source, reader, format, TRUE, buffer, error);
  if (flow != GST_FLOW_OK || gst_cuda_matrix_source_fill(reader, format, *buffer, error))
    return flow;
  gst_clear_buffer(buffer);
  return GST_FLOW_ERROR;
}

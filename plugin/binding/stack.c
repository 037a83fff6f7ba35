#include "plugin/binding/stack.h"

#include <string.h>

#include "plugin/binding/foreign.h"
#include "plugin/common/error.h"
#include "plugin/memory/invalid.h"
#include "plugin/memory/memory.h"

typedef GstCudaMatrixStackShape Shape;

static gsize cell_count(const Shape *shape) {
  return (gsize)(shape->height * shape->width * shape->colours);
}

static gsize row_size(const Shape *shape) {
  return (gsize)(shape->width * shape->colours * cm_type_size((CmType)shape->type));
}

/* CUDA waits for the whole device here, so no reader that is still queued loses its array. */
static void release_on_gpu(GstCudaMatrixStack *self) {
  if (!self->cells.data)
    return;
  GstCudaMatrixDevice *device = gst_cuda_matrix_gpu_get((gint)self->shape.gpu, NULL)->device;
  device->backend->release(device->handle, CM_MEMORY_DEVICE, self->cells.data);
}

void gst_cuda_matrix_stack_clear(GstCudaMatrixStack *self) {
  if (self->shape.gpu < 0)
    g_free(self->cells.data);
  else
    release_on_gpu(self);
  g_free(self->invalid.data);
}

Shape gst_cuda_matrix_stack_shape(const GstCudaMatrixFormat *format, gint width, gint height) {
  gboolean rgb =
      format->kind == GST_CUDA_MATRIX_KIND_VIDEO && GST_VIDEO_INFO_IS_RGB(&format->video);
  return (Shape){format->type, height, width, rgb ? format->n_components : 1, -1};
}

/* Whether the rows of the first plane are those of the stack. */
static gboolean has_plain_rows(const GstCudaMatrixFrame *frame) {
  const GstCudaMatrixFormat *format = frame->format;
  Shape shape = gst_cuda_matrix_stack_shape(format, frame->width, frame->height);
  gboolean shifted = format->kind == GST_CUDA_MATRIX_KIND_VIDEO && format->video.finfo->shift[0];
  return frame->planes[0].cell_size == shape.colours * cm_type_size(format->type) &&
         !format->swapped && !shifted;
}

gboolean gst_cuda_matrix_stack_suits_gpu(GstBuffer *buffer, const GstCudaMatrixFrame *frame) {
  return has_plain_rows(frame) &&
         !gst_buffer_get_custom_meta(buffer, GST_CUDA_MATRIX_INVALID_META_NAME);
}

static gboolean grow_on_gpu(GstCudaMatrixStack *self, GstCudaMatrixGpu *gpu, gsize capacity,
                            GError **error) {
  GstCudaMatrixDevice *device = gpu->device;
  CmStatus status;
  guint8 *data = device->backend->allocate(device->handle, CM_MEMORY_DEVICE, capacity, &status);
  if (!data)
    return gst_cuda_matrix_fail(error, &status);
  CmCopy copy = {.to = data, .from = self->cells.data, .bytes = self->cells.size, .rows = 1};
  if (copy.bytes && !gst_cuda_matrix_device_copy(device, NULL, &copy, &status)) {
    device->backend->release(device->handle, CM_MEMORY_DEVICE, data);
    return gst_cuda_matrix_fail(error, &status);
  }
  release_on_gpu(self);
  self->cells.data = data;
  self->cells.capacity = capacity;
  return TRUE;
}

static gboolean append_on_gpu(GstCudaMatrixStack *self, GstBuffer *buffer,
                              GstCudaMatrixFrame *frame, gint64 most, GstCudaMatrixMapping *mapping,
                              GError **error) {
  GstCudaMatrixGpu *gpu = gst_cuda_matrix_gpu_get((gint)self->shape.gpu, error);
  gsize row = row_size(&self->shape), size = row * (gsize)frame->height;
  gint64 room = CLAMP(2 * self->count, 1, most > self->count ? most : G_MAXINT64);
  if (!gpu || (self->cells.size == self->cells.capacity &&
               !grow_on_gpu(self, gpu, (gsize)room * size, error)))
    return FALSE;
  GstMemory *ours = gst_cuda_matrix_memory_of(buffer);
  GstCudaMatrixBlock *block = ours ? gst_cuda_matrix_memory_get_block(ours, gpu->device) : NULL;
  if (!block && !gst_cuda_matrix_frame_map(frame, buffer, 1, GST_MAP_READ, mapping, error))
    return FALSE;
  gboolean packed = (gsize)frame->planes[0].stride == row;
  CmCopy copy = {.to = self->cells.data + self->cells.size,
                 .from = block ? block->data + frame->offsets[0] : frame->planes[0].data,
                 .bytes = packed ? size : row,
                 .rows = packed ? 1 : (gsize)frame->height,
                 .to_stride = row,
                 .from_stride = (gsize)frame->planes[0].stride};
  CmStatus status;
  gboolean copied =
      gst_cuda_matrix_device_copy(gpu->device, block ? block->fence : NULL, &copy, &status) ||
      gst_cuda_matrix_fail(error, &status);
  g_clear_pointer(&block, gst_cuda_matrix_block_unref);
  self->cells.size += copied ? size : 0;
  return copied;
}

/* A component's place among the colours of a cell. */
static gsize place_of(const Shape *shape, const GstCudaMatrixFormat *format, guint component) {
  if (shape->colours == 1 || format->n_planes > 1)
    return component;
  const guint *offsets = format->video.finfo->poffset;
  gsize place = 0;
  for (guint other = 0; other < shape->colours; other++)
    place += offsets[other] < offsets[component];
  return place;
}

/* Only video has cells that are not plain, and that has 8 or 16 bits. */
static void copy_cells(const Shape *shape, const GstCudaMatrixFrame *frame, gpointer to) {
  for (guint component = 0; component < shape->colours; component++) {
    CmView view = gst_cuda_matrix_frame_view(frame, component);
    gsize at = place_of(shape, frame->format, component);
    for (gint64 y = 0; y < shape->height; y++) {
      for (gint64 x = 0; x < shape->width; x++, at += (gsize)shape->colours) {
        if (view.type == CM_UINT8)
          ((guint8 *)to)[at] = (guint8)cm_view_get(&view, x, y).i;
        else
          ((guint16 *)to)[at] = (guint16)cm_view_get(&view, x, y).i;
      }
    }
  }
}

#define MARK_OUTSIDE(Type, member)                                                                 \
  for (gsize i = 0; i < count; i++)                                                                \
    flags[i] |= (((const Type *)cells)[i] < (Type)range.low.member) |                              \
                (((const Type *)cells)[i] > (Type)range.high.member);                              \
  break

static void mark_outside(guint8 *restrict flags, gconstpointer cells, gsize count, CmType type,
                         CmRange range) {
  switch (type) {
  case CM_UINT8:
    MARK_OUTSIDE(guint8, i);
  case CM_INT8:
    MARK_OUTSIDE(gint8, i);
  case CM_UINT16:
    MARK_OUTSIDE(guint16, i);
  case CM_INT16:
    MARK_OUTSIDE(gint16, i);
  case CM_UINT32:
    MARK_OUTSIDE(guint32, i);
  case CM_INT32:
    MARK_OUTSIDE(gint32, i);
  case CM_INT64:
    MARK_OUTSIDE(gint64, i);
  default:
    MARK_OUTSIDE(guint64, u);
  }
}

static void mark_masked(guint8 *flags, const GstCudaMatrixBitmap *mask, gsize colours) {
  gsize stride = gst_cuda_matrix_bitmap_stride(mask->width);
  for (gsize byte = 0; mask->bits && byte < stride * (gsize)mask->height; byte++) {
    for (guint bits = mask->bits[byte]; bits; bits &= bits - 1) {
      gsize x = byte % stride * 8 + (gsize)__builtin_ctz(bits);
      memset(flags + (byte / stride * (gsize)mask->width + x) * colours, TRUE, colours);
    }
  }
}

/* Of the frame whose cells were just added. What is invalid is so in every colour. */
static gboolean mark_invalid(GstCudaMatrixStack *self, GstBuffer *buffer,
                             const GstCudaMatrixFrame *frame, gpointer cells, GError **error) {
  g_auto(GstCudaMatrixInvalid) invalid = GST_CUDA_MATRIX_ALL_VALID;
  if (!gst_cuda_matrix_invalid_get(buffer, frame, 0, &invalid, error))
    return FALSE;
  if (gst_cuda_matrix_invalid_is_empty(&invalid))
    return TRUE;
  CmType type = (CmType)self->shape.type;
  if (cm_type_is_float(type)) {
    CmView view = cm_view_packed(cells, type, frame->width, frame->height);
    gst_cuda_matrix_invalid_stamp(&invalid, &view);
    return TRUE;
  }
  gsize count = cell_count(&self->shape), start = (gsize)self->count * count;
  if (!gst_cuda_matrix_bytes_pad(&self->invalid, start + count, error))
    return FALSE;
  CmRange range = gst_cuda_matrix_invalid_range(&invalid, type);
  if (!range.everything)
    mark_outside(self->invalid.data + start, cells, count, type, range);
  mark_masked(self->invalid.data + start, &invalid.mask, (gsize)self->shape.colours);
  return TRUE;
}

static gboolean append_mapped(GstCudaMatrixStack *self, GstBuffer *buffer,
                              const GstCudaMatrixFrame *frame, GError **error) {
  const CmPlane *plane = &frame->planes[0];
  gsize row = row_size(&self->shape);
  guint8 *to = gst_cuda_matrix_bytes_extend(&self->cells, row * (gsize)frame->height, error);
  if (!to)
    return FALSE;
  gboolean plain = has_plain_rows(frame);
  for (gint64 y = 0; plain && y < frame->height; y++)
    memcpy(to + (gsize)y * row, (guint8 *)plane->data + y * plane->stride, row);
  if (!plain)
    copy_cells(&self->shape, frame, to);
  return mark_invalid(self, buffer, frame, to, error);
}

gboolean gst_cuda_matrix_stack_append(GstCudaMatrixStack *self, GstBuffer *buffer,
                                      GstCudaMatrixFrame *frame, gint64 most, GError **error) {
  GstCudaMatrixMapping mapping = {0};
  gboolean added = self->shape.gpu >= 0
                       ? append_on_gpu(self, buffer, frame, most, &mapping, error)
                       : gst_cuda_matrix_frame_map(frame, buffer, GST_CUDA_MATRIX_ALL_PLANES,
                                                   GST_MAP_READ, &mapping, error) &&
                             append_mapped(self, buffer, frame, error);
  gst_cuda_matrix_mapping_clear(&mapping);
  self->count += added ? 1 : 0;
  return added;
}

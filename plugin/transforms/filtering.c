#include "plugin/transforms/filtering.h"

#include "plugin/common/error.h"
#include "plugin/memory/metas.h"
#include "plugin/transforms/component_caps.h"

GstCaps *gst_cuda_matrix_filter_caps(const CmFilterJob *job, GstCaps *caps,
                                     const GstCudaMatrixFormat *format, guint component,
                                     GError **error) {
  CmType type = cm_filter_result(job->filter, job->size, format->type);
  if (job->filter != CM_FILTER_BIN)
    return gst_cuda_matrix_caps_of_component(caps, format, component, type);

  GstVideoRectangle size = gst_cuda_matrix_component_size(format, component);
  if (size.w < job->size || size.h < job->size) {
    (void)GST_CUDA_MATRIX_REFUSE(error, "A frame of %dx%d (width x height) holds no bin of %dx%d",
                                 size.w, size.h, job->size, job->size);
    return NULL;
  }
  /* A frame whose component has a sample for each bin. */
  GstCudaMatrixSubsampling subsampling = gst_cuda_matrix_subsampling_of(format, component);
  GstCudaMatrixFormat binned = *format;
  binned.width = (size.w / job->size - 1) * (1 << subsampling.x) + 1;
  binned.height = (size.h / job->size - 1) * (1 << subsampling.y) + 1;
  g_autoptr(GstCaps) resized =
      gst_cuda_matrix_caps_resized(caps, format, binned.width, binned.height);
  return gst_cuda_matrix_caps_of_component(resized, &binned, component, type);
}

static void bin_span(gint64 *start, gint64 *length, gdouble size) {
  gint64 end = (gint64)ceil((gdouble)(*start + *length) / size);
  *start = (gint64)floor((gdouble)*start / size);
  *length = *length ? end - *start : 0;
}

static void bin_box(GstCudaMatrixBox *box, gconstpointer size) {
  bin_span(&box->x, &box->width, *(const gint *)size);
  bin_span(&box->y, &box->height, *(const gint *)size);
}

void gst_cuda_matrix_regions_to_bins(GstBuffer *buffer, gint size) {
  gst_cuda_matrix_move_boxes(buffer, bin_box, &size);
}

void gst_cuda_matrix_unrepaired_clear(GstCudaMatrixUnrepaired *unrepaired) {
  gst_cuda_matrix_bitmap_clear(&unrepaired->mask);
  gst_cuda_matrix_bitmap_clear(&unrepaired->interior);
}

static gboolean has_all_around(const GstCudaMatrixBitmap *mask, gint64 x, gint64 y, gint radius) {
  for (gint64 v = MAX(y - radius, 0); v < MIN(y + radius + 1, mask->height); v++) {
    for (gint64 u = MAX(x - radius, 0); u < MIN(x + radius + 1, mask->width); u++) {
      if (!gst_cuda_matrix_bitmap_has(mask, u, v))
        return FALSE;
    }
  }
  return TRUE;
}

static void find_interior(const GstCudaMatrixBitmap *mask, gint radius,
                          GstCudaMatrixBitmap *interior) {
  guint8 *bits = gst_cuda_matrix_bits_new(mask->width, mask->height);
  gint64 stride = (gint64)gst_cuda_matrix_bitmap_stride(mask->width);
  for (gint64 byte = 0; byte < stride * mask->height; byte++) {
    for (guint set = mask->bits[byte]; set; set &= set - 1) {
      gint64 x = byte % stride * 8 + __builtin_ctz(set), y = byte / stride;
      if (has_all_around(mask, x, y, radius))
        gst_cuda_matrix_bits_set(bits, mask->width, x, y);
    }
  }
  gst_cuda_matrix_bitmap_add_bits(interior, bits, mask->width, mask->height);
}

static GstCudaMatrixBitmap left_by_repair(GstCudaMatrixUnrepaired *last,
                                          const GstCudaMatrixBitmap *mask, gint size) {
  if (last->size != size || !gst_cuda_matrix_bitmap_equal(&last->mask, mask)) {
    gst_cuda_matrix_unrepaired_clear(last);
    last->mask = gst_cuda_matrix_bitmap_ref(mask);
    last->size = size;
    find_interior(mask, size / 2, &last->interior);
  }
  return gst_cuda_matrix_bitmap_ref(&last->interior);
}

void gst_cuda_matrix_filter_invalid(const CmFilterJob *job, CmType input,
                                    GstCudaMatrixUnrepaired *unrepaired,
                                    GstCudaMatrixInvalid *invalid) {
  if (cm_type_is_float(cm_filter_result(job->filter, job->size, input))) {
    gst_cuda_matrix_invalid_clear(invalid);
  } else if (job->filter == CM_FILTER_BIN) {
    gboolean has_any = !job->valid.everything || invalid->mask.buffer;
    gst_cuda_matrix_invalid_clear(invalid);
    if (has_any)
      invalid->valid_max = (gdouble)cm_type_greatest(input).u * job->size * job->size;
  } else if (job->filter == CM_FILTER_REPAIR && invalid->mask.buffer) {
    /* Where the range excludes any value, the job gives that to the cells which stay invalid. */
    g_auto(GstCudaMatrixBitmap) mask = invalid->mask;
    invalid->mask = job->valid.everything ? left_by_repair(unrepaired, &mask, job->size)
                                          : (GstCudaMatrixBitmap){0};
  }
}

#include "plugin/regions/named.h"

#include <string.h>

#include "plugin/regions/shapes.h"

GstCudaMatrixRegions *gst_cuda_matrix_regions_new(gint width, gint height) {
  GstCudaMatrixRegions *layout = g_atomic_rc_box_new0(GstCudaMatrixRegions);
  layout->width = width;
  layout->height = height;
  layout->names = g_string_new(NULL);
  layout->name_offsets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(gint64)), 1);
  g_value_init(&layout->shapes, GST_TYPE_ARRAY);
  layout->weight_images = g_array_new(FALSE, FALSE, sizeof(gint));
  layout->from_files = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixRegionSpan));
  return layout;
}

static void weights_clear(gpointer memory) {
  gst_cuda_matrix_persistent_free(*(GstCudaMatrixPersistent **)memory);
}

static void regions_clear(gpointer memory) {
  GstCudaMatrixRegions *layout = memory;
  cm_region_set_free(layout->set);
  g_string_free(layout->names, TRUE);
  g_array_unref(layout->name_offsets);
  g_clear_pointer(&layout->backgrounds, g_array_unref);
  g_value_unset(&layout->shapes);
  gst_clear_buffer(&layout->excluded);
  if (layout->weights)
    g_atomic_rc_box_release_full(layout->weights, weights_clear);
  g_array_unref(layout->weight_images);
  g_free(layout->files);
  g_array_unref(layout->from_files);
}

void gst_cuda_matrix_regions_replace(GstCudaMatrixRegions **holder, GstCudaMatrixRegions *layout) {
  GstCudaMatrixRegions *old = *holder;
  if (old == layout)
    return;
  *holder = layout ? g_atomic_rc_box_acquire(layout) : NULL;
  if (old)
    g_atomic_rc_box_release_full(old, regions_clear);
}

static gint count_names(const GstCudaMatrixRegions *layout) {
  return (gint)layout->name_offsets->len - 1;
}

void gst_cuda_matrix_regions_add_name(GstCudaMatrixRegions *layout, const gchar *name) {
  gint64 end = (gint64)g_string_append_len(layout->names, name, (gssize)strlen(name) + 1)->len;
  g_array_append_val(layout->name_offsets, end);
}

gboolean gst_cuda_matrix_regions_check_room(const GstCudaMatrixRegions *layout, gint64 more,
                                            GError **error) {
  gint64 total = count_names(layout) + more;
  return total <= GST_CUDA_MATRIX_MAX_REGIONS ||
         GST_CUDA_MATRIX_REFUSE(error, "that makes %" G_GINT64_FORMAT " regions; the limit is %d",
                                total, GST_CUDA_MATRIX_MAX_REGIONS);
}

void gst_cuda_matrix_regions_weigh_next(GstCudaMatrixRegions *layout, gint image) {
  const gint none = -1;
  while ((gint)layout->weight_images->len < count_names(layout))
    g_array_append_val(layout->weight_images, none);
  g_array_append_val(layout->weight_images, image);
}

void gst_cuda_matrix_regions_take_weights(GstCudaMatrixRegions *layout, CmView *matrix) {
  layout->weights = g_atomic_rc_box_new(GstCudaMatrixPersistent *);
  *layout->weights = gst_cuda_matrix_persistent_new(matrix);
  matrix->data = NULL;
}

void gst_cuda_matrix_regions_share_files(GstCudaMatrixRegions *layout,
                                         const GstCudaMatrixRegions *other) {
  gst_buffer_replace(&layout->excluded, other->excluded);
  layout->weights = other->weights ? g_atomic_rc_box_acquire(other->weights) : NULL;
}

static gchar *roi_name(const GstCudaMatrixRoi *roi) {
  g_autofree gchar *type = g_utf8_make_valid(roi->type ? g_quark_to_string(roi->type) : "roi", -1);
  return g_strdup_printf("%s_%d", type, roi->id);
}

const CmRegionSet *gst_cuda_matrix_set_with_rois(const CmRegionSet *set, const GArray *rois,
                                                 GError **error) {
  CmStatus status;
  g_autofree CmBox *boxes = g_new(CmBox, rois->len);
  for (guint i = 0; i < rois->len; i++)
    boxes[i] = g_array_index(rois, GstCudaMatrixRoi, i).box;
  const CmRegionSet *longer = cm_region_set_extend(set, boxes, (int32_t)rois->len, &status);
  if (!longer)
    gst_cuda_matrix_fail(error, &status);
  return longer;
}

GstCudaMatrixRegions *gst_cuda_matrix_regions_extend(const GstCudaMatrixRegions *layout,
                                                     const GArray *rois, GError **error) {
  if (!gst_cuda_matrix_regions_check_room(layout, rois->len, error)) {
    g_prefix_error(error, "The frame has %u regions of interest: ", rois->len);
    return NULL;
  }
  const CmRegionSet *set = gst_cuda_matrix_set_with_rois(layout->set, rois, error);
  if (!set)
    return NULL;
  GstCudaMatrixRegions *longer = gst_cuda_matrix_regions_new(layout->width, layout->height);
  longer->set = set;
  longer->backgrounds = layout->backgrounds ? g_array_ref(layout->backgrounds) : NULL;
  gst_cuda_matrix_regions_share_files(longer, layout);
  g_array_append_vals(longer->weight_images, layout->weight_images->data,
                      layout->weight_images->len);
  g_value_copy(&layout->shapes, &longer->shapes);
  for (gint i = 0; i < count_names(layout); i++)
    gst_cuda_matrix_regions_add_name(longer, gst_cuda_matrix_regions_name(layout, i));
  for (guint i = 0; i < rois->len; i++) {
    g_autofree gchar *name = roi_name(&g_array_index(rois, GstCudaMatrixRoi, i));
    gst_cuda_matrix_shapes_append(&longer->shapes, name, set, count_names(longer),
                                  &(GstCudaMatrixRegionSpec){0}, 0);
    gst_cuda_matrix_regions_add_name(longer, name);
  }
  return longer;
}

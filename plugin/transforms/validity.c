#include "plugin/transforms/validity.h"

#include <string.h>

#include "plugin/common/error.h"
#include "plugin/common/property.h"
#include "plugin/common/warning.h"
#include "plugin/files/load.h"

static void replace(GstCudaMatrixBitmap *holder, const GstCudaMatrixBitmap *bitmap) {
  GstCudaMatrixBitmap held = gst_cuda_matrix_bitmap_ref(bitmap);
  gst_cuda_matrix_bitmap_clear(holder);
  *holder = held;
}

static void clear_union(GstCudaMatrixUnion *last) {
  gst_cuda_matrix_bitmap_clear(&last->parts[0]);
  gst_cuda_matrix_bitmap_clear(&last->parts[1]);
  gst_cuda_matrix_bitmap_clear(&last->both);
}

/* Adds `other` to `mask`. */
static void unite(GstCudaMatrixUnion *last, GstCudaMatrixBitmap *mask,
                  const GstCudaMatrixBitmap *other) {
  if (!gst_cuda_matrix_bitmap_equal(&last->parts[0], mask) ||
      !gst_cuda_matrix_bitmap_equal(&last->parts[1], other)) {
    replace(&last->both, mask);
    gst_cuda_matrix_bitmap_add(&last->both, other);
  }
  replace(&last->parts[0], mask);
  replace(&last->parts[1], other);
  replace(mask, &last->both);
}

void gst_cuda_matrix_validity_install(GObjectClass *klass, guint first) {
  const GParamFlags live = GST_CUDA_MATRIX_PARAM_LIVE, controlled = live | GST_PARAM_CONTROLLABLE;
  g_object_class_install_property(klass, first + GST_CUDA_MATRIX_PROP_VALID_MIN,
                                  g_param_spec_double("valid-min", "Least valid value",
                                                      "An input cell below this is invalid",
                                                      -INFINITY, INFINITY, -INFINITY, controlled));
  g_object_class_install_property(klass, first + GST_CUDA_MATRIX_PROP_VALID_MAX,
                                  g_param_spec_double("valid-max", "Greatest valid value",
                                                      "An input cell above this is invalid",
                                                      -INFINITY, INFINITY, INFINITY, controlled));
  g_object_class_install_property(
      klass, first + GST_CUDA_MATRIX_PROP_EXCLUDE,
      g_param_spec_string("exclude", "Excluded cells",
                          "A mask file of the frame's size, whose non-zero cells (bad pixels) are "
                          "invalid",
                          NULL, live));
}

void gst_cuda_matrix_validity_init(GstCudaMatrixValidity *validity) {
  *validity = (GstCudaMatrixValidity){
      .valid_min = -INFINITY, .valid_max = INFINITY, .own = GST_CUDA_MATRIX_ALL_VALID};
}

void gst_cuda_matrix_validity_finalize(GstCudaMatrixValidity *validity) {
  g_free(validity->exclude);
}

void gst_cuda_matrix_validity_set(GstCudaMatrixValidity *validity, guint id, const GValue *value) {
  gpointer members[] = {&validity->valid_min, &validity->valid_max, &validity->exclude};
  gst_cuda_matrix_member_store(members[id], value);
  validity->exclude_is_read &= id != GST_CUDA_MATRIX_PROP_EXCLUDE;
}

void gst_cuda_matrix_validity_get(const GstCudaMatrixValidity *validity, guint id, GValue *value) {
  gconstpointer members[] = {&validity->valid_min, &validity->valid_max, &validity->exclude};
  gst_cuda_matrix_member_load(members[id], value);
}

static gboolean read_exclude(GstCudaMatrixValidity *validity, const gchar *path, gint width,
                             gint height, GError **error) {
  GstCudaMatrixLoaded loaded = {0};
  if (path && *path &&
      !gst_cuda_matrix_load(path, GST_CUDA_MATRIX_USE_EXCLUDE, width, height, &loaded, error)) {
    g_prefix_error(error, "The mask to exclude: ");
    return FALSE;
  }
  gst_cuda_matrix_bitmap_clear(&validity->own.mask);
  if (loaded.matrix.data)
    gst_cuda_matrix_invalid_add_nonzero(&validity->own, &loaded.matrix);
  g_free(loaded.matrix.data);
  g_free(validity->read_path);
  validity->read_path = g_strdup(path);
  validity->read_width = width;
  validity->read_height = height;
  return TRUE;
}

gboolean gst_cuda_matrix_validity_configure(GstCudaMatrixValidity *validity, gpointer element,
                                            gint width, gint height, GError **error) {
  GST_OBJECT_LOCK(element);
  gdouble low = validity->own.valid_min = validity->valid_min;
  gdouble high = validity->own.valid_max = validity->valid_max;
  g_autofree gchar *path = g_strdup(validity->exclude);
  gboolean is_read = validity->exclude_is_read;
  validity->exclude_is_read = TRUE;
  GST_OBJECT_UNLOCK(element);

  gboolean same = width == validity->read_width && height == validity->read_height &&
                  g_strcmp0(path, validity->read_path) == 0;
  g_autoptr(GError) cause = NULL;
  if (!(same && is_read) && !read_exclude(validity, path, width, height, &cause)) {
    if (!same) {
      g_propagate_error(error, g_steal_pointer(&cause));
      return FALSE;
    }
    gst_cuda_matrix_warn(element, "%s. What was read before stays in force", cause->message);
  }
  return low <= high ||
         GST_CUDA_MATRIX_REFUSE(error, "valid-min (%.17g) is above valid-max (%.17g)", low, high);
}

void gst_cuda_matrix_validity_stop(GstCudaMatrixValidity *validity) {
  gst_cuda_matrix_invalid_clear(&validity->own);
  g_clear_pointer(&validity->read_path, g_free);
  clear_union(&validity->input);
  clear_union(&validity->output);
  gst_cuda_matrix_bitmap_clear(&validity->placed);
  g_clear_pointer(&validity->placed_bits, gst_cuda_matrix_persistent_free);
}

gboolean gst_cuda_matrix_validity_of_input(GstCudaMatrixValidity *validity, GstCudaMatrixSlot *slot,
                                           guint component, GstCudaMatrixInvalid *invalid,
                                           GError **error) {
  if (!gst_cuda_matrix_invalid_get(slot->input, &slot->frame, component, invalid, error))
    return FALSE;
  gst_cuda_matrix_invalid_add_range(invalid, validity->own.valid_min, validity->own.valid_max);
  unite(&validity->input, &invalid->mask, &validity->own.mask);
  return TRUE;
}

gboolean gst_cuda_matrix_validity_place(GstCudaMatrixValidity *validity, GstCudaMatrixSlot *slot,
                                        const GstCudaMatrixBitmap *mask, CmView *view,
                                        GError **error) {
  if (mask->buffer != validity->placed.buffer) {
    gsize stride = gst_cuda_matrix_bitmap_stride(mask->width);
    CmView bytes = cm_view_packed(g_memdup2(mask->bits, stride * (gsize)mask->height), CM_UINT8,
                                  (gint64)stride, mask->height);
    gst_cuda_matrix_persistent_free(validity->placed_bits);
    validity->placed_bits = gst_cuda_matrix_persistent_new(&bytes);
    replace(&validity->placed, mask);
  }
  return gst_cuda_matrix_slot_place(slot, validity->placed_bits, view, error);
}

void gst_cuda_matrix_validity_add_found(GstCudaMatrixValidity *validity, GstCudaMatrixBitmap *mask,
                                        const guint8 *found, gint width, gint height) {
  const GstCudaMatrixBitmap *last = &validity->output.parts[1];
  gsize size = gst_cuda_matrix_bitmap_stride(width) * (gsize)height;
  g_auto(GstCudaMatrixBitmap) cells = {0};
  if (last->width == width && last->height == height && memcmp(last->bits, found, size) == 0)
    cells = gst_cuda_matrix_bitmap_ref(last);
  else
    gst_cuda_matrix_bitmap_add_bits(&cells, g_memdup2(found, size), width, height);
  unite(&validity->output, mask, &cells);
}

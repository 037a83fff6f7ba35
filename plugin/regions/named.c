#include "plugin/regions/named.h"

#include <stdlib.h>

#include "plugin/common/error.h"
#include "plugin/files/load.h"
#include "plugin/regions/shapes.h"

typedef struct {
  GstCudaMatrixRegions *layout;
  CmRegionBuilder *builder;
  GPtrArray *origins; /* each region's GstCudaMatrixRegionSpec */
  gint64 listed_cells;
  CmStatus status;
} Compilation;

static GstCudaMatrixRegions *regions_allocate(gint width, gint height) {
  GstCudaMatrixRegions *layout = g_atomic_rc_box_new0(GstCudaMatrixRegions);
  layout->width = width;
  layout->height = height;
  layout->names = g_ptr_array_new_with_free_func(g_free);
  g_value_init(&layout->shapes, GST_TYPE_ARRAY);
  return layout;
}

static void regions_clear(gpointer memory) {
  GstCudaMatrixRegions *layout = memory;
  cm_region_set_free(layout->set);
  g_ptr_array_unref(layout->names);
  g_clear_pointer(&layout->backgrounds, g_array_unref);
  g_value_unset(&layout->shapes);
  gst_clear_buffer(&layout->excluded);
}

void gst_cuda_matrix_regions_replace(GstCudaMatrixRegions **holder, GstCudaMatrixRegions *layout) {
  GstCudaMatrixRegions *old = *holder;
  if (old == layout)
    return;
  *holder = layout ? g_atomic_rc_box_acquire(layout) : NULL;
  if (old)
    g_atomic_rc_box_release_full(old, regions_clear);
}

static gboolean check_room(const GstCudaMatrixRegions *layout, gint64 more, GError **error) {
  gint64 total = layout->names->len + more;
  return total <= GST_CUDA_MATRIX_MAX_REGIONS ||
         GST_CUDA_MATRIX_REFUSE(error, "that makes %" G_GINT64_FORMAT " regions; the limit is %d",
                                total, GST_CUDA_MATRIX_MAX_REGIONS);
}

/* Takes the name. */
static void name_next(Compilation *c, const GstCudaMatrixRegionSpec *spec, gchar *name) {
  g_ptr_array_add(c->layout->names, name);
  g_ptr_array_add(c->origins, (gpointer)spec);
}

static gboolean add_box(Compilation *c, CmBox box, GError **error) {
  return cm_region_builder_add_box(c->builder, box, &c->status) ||
         gst_cuda_matrix_fail(error, &c->status);
}

static gboolean add_grid(Compilation *c, const GstCudaMatrixRegionSpec *spec, GError **error) {
  gint64 width = c->layout->width, height = c->layout->height;
  if (spec->columns > width || spec->rows > height)
    return GST_CUDA_MATRIX_REFUSE(error,
                                  "columns=%" G_GINT64_FORMAT ", rows=%" G_GINT64_FORMAT
                                  " is more tiles than the %dx%d frame has cells",
                                  spec->columns, spec->rows, c->layout->width, c->layout->height);
  if (!check_room(c->layout, spec->columns * spec->rows, error))
    return FALSE;
  for (gint row = 0; row < spec->rows; row++) {
    for (gint column = 0; column < spec->columns; column++) {
      CmBox tile = {.x = column * width / spec->columns, .y = row * height / spec->rows};
      tile.width = (column + 1) * width / spec->columns - tile.x;
      tile.height = (row + 1) * height / spec->rows - tile.y;
      if (!add_box(c, tile, error))
        return FALSE;
      name_next(c, spec, g_strdup_printf("%s_%d_%d", spec->name, row, column));
    }
  }
  return TRUE;
}

static gboolean add_list(Compilation *c, const GstCudaMatrixRegionSpec *spec, GError **error) {
  g_autoptr(GArray) cells =
      spec->cells ? g_array_ref(spec->cells)
                  : gst_cuda_matrix_load_cells(spec->path, spec->rows_first, spec->base, error);
  if (!cells)
    return FALSE;
  c->listed_cells += cells->len;
  if (c->listed_cells > GST_CUDA_MATRIX_MAX_LISTED_CELLS)
    return GST_CUDA_MATRIX_REFUSE(error, "the lists hold more cells than the limit of %d",
                                  GST_CUDA_MATRIX_MAX_LISTED_CELLS);
  return cm_region_builder_add_cells(c->builder, (CmCell *)cells->data, cells->len, &c->status) ||
         gst_cuda_matrix_fail(error, &c->status);
}

static gboolean add_labels(Compilation *c, const GstCudaMatrixRegionSpec *spec,
                           const CmView *image) {
  int64_t *labels = NULL;
  int32_t count = 0;
  if (!cm_region_builder_add_labels(c->builder, image, GST_CUDA_MATRIX_MAX_REGIONS, &labels, &count,
                                    &c->status))
    return FALSE;
  for (int32_t i = 0; i < count; i++)
    name_next(c, spec, g_strdup_printf("%s_%" G_GINT64_FORMAT, spec->name, labels[i]));
  free(labels);
  return count > 0 || cm_fail(&c->status, CM_ERROR_INPUT, "the image has no label: all of it is 0");
}

static gboolean fail_on_file(Compilation *c, const gchar *path, GError **error) {
  gst_cuda_matrix_fail(error, &c->status);
  g_prefix_error(error, "%s: ", path);
  return FALSE;
}

static gboolean add_image(Compilation *c, const GstCudaMatrixRegionSpec *spec, GError **error) {
  CmView image;
  if (!gst_cuda_matrix_load_only(spec->path, &image, error))
    return FALSE;
  gboolean done = spec->form == GST_CUDA_MATRIX_FORM_LABELS
                      ? add_labels(c, spec, &image)
                      : cm_region_builder_add_mask(c->builder, &image, &c->status);
  g_free(image.data);
  return done || fail_on_file(c, spec->path, error);
}

static gboolean add_regions(Compilation *c, const GstCudaMatrixRegionSpec *spec, GError **error) {
  if (spec->form == GST_CUDA_MATRIX_FORM_GRID)
    return add_grid(c, spec, error);
  if (spec->form != GST_CUDA_MATRIX_FORM_LABELS)
    name_next(c, spec, g_strdup(spec->name));
  if (spec->form == GST_CUDA_MATRIX_FORM_RECTANGLE)
    return add_box(c, spec->box, error);
  if (spec->form == GST_CUDA_MATRIX_FORM_FILE || spec->form == GST_CUDA_MATRIX_FORM_CELLS)
    return add_list(c, spec, error);
  return add_image(c, spec, error);
}

static gboolean begin(Compilation *c, const gchar *exclude, GError **error) {
  GstCudaMatrixRegions *layout = c->layout;
  if (!exclude || !*exclude) {
    c->builder = cm_region_builder_new(layout->width, layout->height, NULL, &c->status);
    return c->builder || gst_cuda_matrix_fail(error, &c->status);
  }
  CmView mask;
  if (gst_cuda_matrix_load_only(exclude, &mask, error)) {
    c->builder = cm_region_builder_new(layout->width, layout->height, &mask, &c->status);
    if (c->builder)
      layout->excluded = gst_cuda_matrix_shapes_bitmap(&mask);
    else
      fail_on_file(c, exclude, error);
    g_free(mask.data);
  }
  if (!c->builder)
    g_prefix_error(error, "The mask to exclude: ");
  return c->builder != NULL;
}

/* Only now are the names of tiles and labels known. */
static gboolean link_names(Compilation *c, GError **error) {
  GPtrArray *names = c->layout->names;
  g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GArray) backgrounds = g_array_new(FALSE, FALSE, sizeof(gint));
  for (guint i = 0; i < names->len; i++) {
    if (!g_hash_table_insert(places, names->pdata[i], &names->pdata[i]))
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": the name is used twice",
                                    (gchar *)names->pdata[i]);
  }
  for (guint i = 0; i < names->len; i++) {
    const GstCudaMatrixRegionSpec *spec = c->origins->pdata[i];
    gpointer *place = spec->background ? g_hash_table_lookup(places, spec->background) : NULL;
    if (spec->background && !place)
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": its background \"%s\" is not a region",
                                    spec->name, spec->background);
    gint index = place ? (gint)(place - names->pdata) : -1;
    g_array_append_val(backgrounds, index);
    if (place && !c->layout->backgrounds)
      c->layout->backgrounds = g_array_ref(backgrounds);
  }
  return TRUE;
}

static gboolean finish(Compilation *c, GError **error) {
  GstCudaMatrixRegions *layout = c->layout;
  layout->set = cm_region_builder_finish(g_steal_pointer(&c->builder), &c->status);
  if (!layout->set)
    return gst_cuda_matrix_fail(error, &c->status);
  for (gint i = 0; i < layout->set->n_regions; i++) {
    GstCudaMatrixForm form = ((GstCudaMatrixRegionSpec *)c->origins->pdata[i])->form;
    gst_cuda_matrix_shapes_append(&layout->shapes, layout->names->pdata[i], layout->set, i,
                                  form == GST_CUDA_MATRIX_FORM_RECTANGLE ||
                                      form == GST_CUDA_MATRIX_FORM_GRID);
  }
  return TRUE;
}

static gboolean compile(Compilation *c, GArray *specs, GError **error) {
  if (specs->len == 0) {
    GstCudaMatrixRegionSpec whole = {.name = g_strdup("frame"),
                                     .box = {0, 0, c->layout->width, c->layout->height}};
    g_array_append_val(specs, whole);
  }
  for (guint i = 0; i < specs->len; i++) {
    const GstCudaMatrixRegionSpec *spec = &g_array_index(specs, GstCudaMatrixRegionSpec, i);
    if (!add_regions(c, spec, error) || !check_room(c->layout, 0, error)) {
      g_prefix_error(error, "Region \"%s\": ", spec->name);
      return FALSE;
    }
  }
  return link_names(c, error) && finish(c, error);
}

GstCudaMatrixRegions *gst_cuda_matrix_regions_new(const gchar *regions, const gchar *exclude,
                                                  gint width, gint height, GError **error) {
  g_autoptr(GArray) specs = gst_cuda_matrix_regions_parse(regions ? regions : "", error);
  if (!specs)
    return NULL;
  g_autoptr(GPtrArray) origins = g_ptr_array_new();
  Compilation c = {.layout = regions_allocate(width, height), .origins = origins};
  if (!begin(&c, exclude, error) || !compile(&c, specs, error))
    gst_cuda_matrix_regions_replace(&c.layout, NULL);
  cm_region_builder_free(c.builder);
  return c.layout;
}

static gchar *roi_name(const GstCudaMatrixRoi *roi) {
  g_autofree gchar *type = g_utf8_make_valid(roi->type ? g_quark_to_string(roi->type) : "roi", -1);
  return g_strdup_printf("%s_%d", type, roi->id);
}

GstCudaMatrixRegions *gst_cuda_matrix_regions_extend(const GstCudaMatrixRegions *layout,
                                                     const GArray *rois, GError **error) {
  if (!check_room(layout, rois->len, error)) {
    g_prefix_error(error, "The frame has %u regions of interest: ", rois->len);
    return NULL;
  }
  CmStatus status;
  g_autofree CmBox *boxes = g_new(CmBox, rois->len);
  for (guint i = 0; i < rois->len; i++)
    boxes[i] = g_array_index(rois, GstCudaMatrixRoi, i).box;
  const CmRegionSet *set = cm_region_set_extend(layout->set, boxes, (int32_t)rois->len, &status);
  if (!set) {
    gst_cuda_matrix_fail(error, &status);
    return NULL;
  }
  GstCudaMatrixRegions *longer = regions_allocate(layout->width, layout->height);
  longer->set = set;
  longer->backgrounds = layout->backgrounds ? g_array_ref(layout->backgrounds) : NULL;
  gst_buffer_replace(&longer->excluded, layout->excluded);
  g_value_copy(&layout->shapes, &longer->shapes);
  for (guint i = 0; i < layout->names->len; i++)
    g_ptr_array_add(longer->names, g_strdup(layout->names->pdata[i]));
  for (guint i = 0; i < rois->len; i++) {
    gchar *name = roi_name(&g_array_index(rois, GstCudaMatrixRoi, i));
    gst_cuda_matrix_shapes_append(&longer->shapes, name, set, (gint)longer->names->len, TRUE);
    g_ptr_array_add(longer->names, name);
  }
  return longer;
}

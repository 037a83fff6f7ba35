#include "plugin/regions/named.h"

#include <stdlib.h>
#include <string.h>

#include "plugin/common/error.h"
#include "plugin/common/warning.h"
#include "plugin/files/load.h"
#include "plugin/regions/shapes.h"

typedef struct {
  gpointer element;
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
  layout->names = g_string_new(NULL);
  layout->name_offsets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(gint64)), 1);
  g_value_init(&layout->shapes, GST_TYPE_ARRAY);
  return layout;
}

static void regions_clear(gpointer memory) {
  GstCudaMatrixRegions *layout = memory;
  cm_region_set_free(layout->set);
  g_string_free(layout->names, TRUE);
  g_array_unref(layout->name_offsets);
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

static gint count_names(const GstCudaMatrixRegions *layout) {
  return (gint)layout->name_offsets->len - 1;
}

static void add_name(GstCudaMatrixRegions *layout, const gchar *name) {
  gint64 end = (gint64)g_string_append_len(layout->names, name, (gssize)strlen(name) + 1)->len;
  g_array_append_val(layout->name_offsets, end);
}

static gboolean check_room(const GstCudaMatrixRegions *layout, gint64 more, GError **error) {
  gint64 total = count_names(layout) + more;
  return total <= GST_CUDA_MATRIX_MAX_REGIONS ||
         GST_CUDA_MATRIX_REFUSE(error, "that makes %" G_GINT64_FORMAT " regions; the limit is %d",
                                total, GST_CUDA_MATRIX_MAX_REGIONS);
}

/* Takes the name. */
static void name_next(Compilation *c, const GstCudaMatrixRegionSpec *spec, gchar *name) {
  add_name(c->layout, name);
  g_free(name);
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
  gint64 left_out = 0;
  g_autoptr(GArray) cells = spec->cells ? g_array_ref(spec->cells)
                                        : gst_cuda_matrix_read_cells(spec->path, spec->order,
                                                                     spec->base, &left_out, error);
  if (!cells)
    return FALSE;
  if (left_out > 0)
    gst_cuda_matrix_warn(c->element,
                         "Region \"%s\": %" G_GINT64_FORMAT " of the %" G_GINT64_FORMAT
                         " rows of %s lack a coordinate, and are left out",
                         spec->name, left_out, left_out + cells->len, spec->path);
  c->listed_cells += cells->len;
  if (c->listed_cells > GST_CUDA_MATRIX_MAX_CELLS_IN_LISTS)
    return GST_CUDA_MATRIX_REFUSE(error, "the lists hold more cells than the limit of %d",
                                  GST_CUDA_MATRIX_MAX_CELLS_IN_LISTS);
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
  gboolean labels = spec->form == GST_CUDA_MATRIX_FORM_LABELS;
  GstCudaMatrixLoaded image;
  if (!gst_cuda_matrix_load(spec->path,
                            labels ? GST_CUDA_MATRIX_USE_LABELS : GST_CUDA_MATRIX_USE_MASK,
                            c->layout->width, c->layout->height, &image, error))
    return FALSE;
  gboolean done = labels ? add_labels(c, spec, &image.matrix)
                         : cm_region_builder_add_mask(c->builder, &image.matrix, &c->status);
  g_free(image.matrix.data);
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
  GstCudaMatrixLoaded mask;
  if (gst_cuda_matrix_load(exclude, GST_CUDA_MATRIX_USE_EXCLUDE, layout->width, layout->height,
                           &mask, error)) {
    c->builder = cm_region_builder_new(layout->width, layout->height, &mask.matrix, &c->status);
    if (c->builder)
      layout->excluded = gst_cuda_matrix_shapes_bitmap(&mask.matrix);
    else
      fail_on_file(c, exclude, error);
    g_free(mask.matrix.data);
  }
  if (!c->builder)
    g_prefix_error(error, "The mask to exclude: ");
  return c->builder != NULL;
}

/* Only now are the names of tiles and labels known. */
static gboolean link_names(Compilation *c, GError **error) {
  gint64 *offsets = (gint64 *)c->layout->name_offsets->data;
  g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GArray) backgrounds = g_array_new(FALSE, FALSE, sizeof(gint));
  for (gint i = 0; i < count_names(c->layout); i++) {
    const gchar *name = gst_cuda_matrix_regions_name(c->layout, i);
    if (!g_hash_table_insert(places, (gpointer)name, &offsets[i]))
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": the name is used twice", name);
  }
  for (gint i = 0; i < count_names(c->layout); i++) {
    const GstCudaMatrixRegionSpec *spec = c->origins->pdata[i];
    gint64 *place = spec->background ? g_hash_table_lookup(places, spec->background) : NULL;
    if (spec->background && !place)
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": its background \"%s\" is not a region",
                                    spec->name, spec->background);
    gint index = place ? (gint)(place - offsets) : -1;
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
    gst_cuda_matrix_shapes_append(
        &layout->shapes, gst_cuda_matrix_regions_name(layout, i), layout->set, i,
        form == GST_CUDA_MATRIX_FORM_RECTANGLE || form == GST_CUDA_MATRIX_FORM_GRID);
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

GstCudaMatrixRegions *gst_cuda_matrix_regions_new(gpointer element, const gchar *regions,
                                                  const gchar *exclude, gint width, gint height,
                                                  GError **error) {
  g_autoptr(GArray) specs = gst_cuda_matrix_regions_parse(regions ? regions : "", error);
  if (!specs)
    return NULL;
  g_autoptr(GPtrArray) origins = g_ptr_array_new();
  Compilation c = {
      .element = element, .layout = regions_allocate(width, height), .origins = origins};
  if (!begin(&c, exclude, error) || !compile(&c, specs, error))
    gst_cuda_matrix_regions_replace(&c.layout, NULL);
  cm_region_builder_free(c.builder);
  return c.layout;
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
  if (!check_room(layout, rois->len, error)) {
    g_prefix_error(error, "The frame has %u regions of interest: ", rois->len);
    return NULL;
  }
  const CmRegionSet *set = gst_cuda_matrix_set_with_rois(layout->set, rois, error);
  if (!set)
    return NULL;
  GstCudaMatrixRegions *longer = regions_allocate(layout->width, layout->height);
  longer->set = set;
  longer->backgrounds = layout->backgrounds ? g_array_ref(layout->backgrounds) : NULL;
  gst_buffer_replace(&longer->excluded, layout->excluded);
  g_value_copy(&layout->shapes, &longer->shapes);
  for (gint i = 0; i < count_names(layout); i++)
    add_name(longer, gst_cuda_matrix_regions_name(layout, i));
  for (guint i = 0; i < rois->len; i++) {
    g_autofree gchar *name = roi_name(&g_array_index(rois, GstCudaMatrixRoi, i));
    gst_cuda_matrix_shapes_append(&longer->shapes, name, set, count_names(longer), TRUE);
    add_name(longer, name);
  }
  return longer;
}

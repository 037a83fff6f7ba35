#include "plugin/regions/compile.h"

#include <stdlib.h>
#include <string.h>

#include "plugin/regions/from_files.h"
#include "plugin/regions/shapes.h"

typedef GstCudaMatrixDraft Draft;
typedef GstCudaMatrixRegionSpec Spec;

static gboolean add_box(Draft *draft, CmBox box, GError **error) {
  return gst_cuda_matrix_draft_check(
      draft, cm_region_builder_add_box(draft->builder, box, &draft->status), error);
}

static gboolean add_grid(Draft *draft, GError **error) {
  const Spec *spec = draft->spec;
  gint64 width = draft->layout->width, height = draft->layout->height;
  if (spec->columns > width || spec->rows > height)
    return GST_CUDA_MATRIX_REFUSE(error,
                                  "columns=%" G_GINT64_FORMAT ", rows=%" G_GINT64_FORMAT
                                  " is more tiles than the %dx%d frame has cells",
                                  spec->columns, spec->rows, (gint)width, (gint)height);
  if (!gst_cuda_matrix_regions_check_room(draft->layout, spec->columns * spec->rows, error))
    return FALSE;
  for (gint row = 0; row < spec->rows; row++) {
    for (gint column = 0; column < spec->columns; column++) {
      CmBox tile = {.x = column * width / spec->columns, .y = row * height / spec->rows};
      tile.width = (column + 1) * width / spec->columns - tile.x;
      tile.height = (row + 1) * height / spec->rows - tile.y;
      if (!add_box(draft, tile, error))
        return FALSE;
      gst_cuda_matrix_draft_name(draft, "%d_%d", row, column);
    }
  }
  return TRUE;
}

static gboolean add_drawn(Draft *draft, bool drawn, GError **error) {
  return gst_cuda_matrix_draft_check(draft, drawn, error) &&
         gst_cuda_matrix_draft_add_drawing(draft, error);
}

static gboolean add_round(Draft *draft, GError **error) {
  const Spec *spec = draft->spec;
  gboolean done = gst_cuda_matrix_regions_check_room(draft->layout, spec->rings, error);
  for (gint i = 0; done && i < MAX(spec->rings, 1); i++) {
    CmRound ring = gst_cuda_matrix_region_spec_ring(spec, i);
    gst_cuda_matrix_draft_name(draft, spec->rings ? "%d" : NULL, i);
    done = add_drawn(draft, cm_draw_round(&draft->canvas, &ring, &draft->status), error);
  }
  return done;
}

static gboolean add_polygon(Draft *draft, GError **error) {
  const GArray *vertices = draft->spec->vertices;
  gst_cuda_matrix_draft_name(draft, NULL);
  return add_drawn(draft,
                   cm_draw_polygon(&draft->canvas, (CmVertex *)vertices->data, vertices->len,
                                   CM_TIES_TOP_LEFT, &draft->status),
                   error);
}

static gboolean add_mosaic(Draft *draft, const GstCudaMatrixMosaic *own, GError **error) {
  static const gchar *const colours[] = {"R", "G1", "G2", "B"};
  const gchar *cells = (*draft->spec->mosaic.cells ? &draft->spec->mosaic : own)->cells;
  if (!*cells)
    return GST_CUDA_MATRIX_REFUSE(
        error, "mosaic=auto needs frames of video/x-bayer; name the pattern, as in mosaic=rggb");
  gint red = (gint)(strchr(cells, 'r') - cells);
  for (gint i = 0; i < 4; i++) {
    gst_cuda_matrix_draft_name(draft, "%s", colours[i]);
    CmCell first = {(red ^ i) & 1, (red ^ i) >> 1};
    if (!cm_region_builder_add_lattice(draft->builder, first, &draft->status))
      return gst_cuda_matrix_fail(error, &draft->status);
  }
  return TRUE;
}

/* The specs with a path are those of the earlier layout, in the same order. */
static gboolean add_earlier(Draft *draft, const GstCudaMatrixRegions *earlier, GError **error) {
  GstCudaMatrixRegionSpan span =
      g_array_index(earlier->from_files, GstCudaMatrixRegionSpan, draft->layout->from_files->len);
  gsize own = strlen(draft->spec->name);
  for (gint i = span.first; i < span.end; i++) {
    const gchar *suffix = gst_cuda_matrix_regions_name(earlier, i) + own;
    gint image = gst_cuda_matrix_regions_link(earlier->weight_images, i);
    if (image >= 0)
      gst_cuda_matrix_regions_weigh_next(draft->layout, image);
    gst_cuda_matrix_draft_name(draft, *suffix ? "%s" : NULL, suffix + 1);
    g_array_index(draft->origins, GstCudaMatrixOrigin, draft->origins->len - 1).earlier = i;
    if (!cm_region_builder_add_copy(draft->builder, earlier->set, i, &draft->status))
      return gst_cuda_matrix_fail(error, &draft->status);
  }
  return TRUE;
}

static gboolean add_from_file(Draft *draft, const GstCudaMatrixRegions *earlier, GError **error) {
  GstCudaMatrixRegionSpan span = {.first = (gint)draft->origins->len};
  gboolean done =
      earlier ? add_earlier(draft, earlier, error) : gst_cuda_matrix_draft_add_file(draft, error);
  span.end = (gint)draft->origins->len;
  g_array_append_val(draft->layout->from_files, span);
  return done;
}

static gboolean add_regions(Draft *draft, const GstCudaMatrixRegionsSource *source,
                            GError **error) {
  switch (draft->spec->form) {
  case GST_CUDA_MATRIX_FORM_RECTANGLE:
    gst_cuda_matrix_draft_name(draft, NULL);
    return add_box(draft, draft->spec->box, error);
  case GST_CUDA_MATRIX_FORM_GRID:
    return add_grid(draft, error);
  case GST_CUDA_MATRIX_FORM_CELLS:
    return gst_cuda_matrix_draft_add_list(draft, draft->spec->cells, error);
  case GST_CUDA_MATRIX_FORM_ROUND:
    return add_round(draft, error);
  case GST_CUDA_MATRIX_FORM_POLYGON:
    return add_polygon(draft, error);
  case GST_CUDA_MATRIX_FORM_MOSAIC:
    return add_mosaic(draft, &source->mosaic, error);
  default:
    return add_from_file(draft, source->earlier, error);
  }
}

static gboolean begin(Draft *draft, const GstCudaMatrixRegionsSource *source, GError **error) {
  const GstCudaMatrixRegions *earlier = source->earlier;
  if (!earlier)
    return gst_cuda_matrix_draft_begin(draft, source->exclude, error);
  gst_cuda_matrix_regions_share_files(draft->layout, earlier);
  draft->builder = cm_region_builder_new_like(earlier->set, &draft->status);
  return gst_cuda_matrix_draft_check(draft, draft->builder, error);
}

/* Only now are the names of tiles and labels known. */
static gboolean link_names(Draft *draft, GError **error) {
  gint64 *offsets = (gint64 *)draft->layout->name_offsets->data;
  g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GArray) backgrounds = g_array_new(FALSE, FALSE, sizeof(gint));
  for (guint i = 0; i < draft->origins->len; i++) {
    const gchar *name = gst_cuda_matrix_regions_name(draft->layout, (gint)i);
    if (!g_hash_table_insert(places, (gpointer)name, &offsets[i]))
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": the name is used twice", name);
  }
  for (guint i = 0; i < draft->origins->len; i++) {
    const Spec *spec = g_array_index(draft->origins, GstCudaMatrixOrigin, i).spec;
    gint64 *place = spec->background ? g_hash_table_lookup(places, spec->background) : NULL;
    if (spec->background && !place)
      return GST_CUDA_MATRIX_REFUSE(
          error, "Region \"%s\": its background \"%s\" is not a region. Add a region of that name",
          spec->name, spec->background);
    gint index = place ? (gint)(place - offsets) : -1;
    g_array_append_val(backgrounds, index);
    if (place && !draft->layout->backgrounds)
      draft->layout->backgrounds = g_array_ref(backgrounds);
  }
  return TRUE;
}

static gboolean finish(Draft *draft, const GstCudaMatrixRegions *earlier, GError **error) {
  GstCudaMatrixRegions *layout = draft->layout;
  layout->set = cm_region_builder_finish(g_steal_pointer(&draft->builder), &draft->status);
  if (!layout->set)
    return gst_cuda_matrix_fail(error, &draft->status);
  if (draft->weights.data)
    gst_cuda_matrix_regions_take_weights(layout, &draft->weights);
  for (gint i = 0; i < layout->set->n_regions; i++) {
    const GstCudaMatrixOrigin *origin = &g_array_index(draft->origins, GstCudaMatrixOrigin, i);
    if (origin->earlier >= 0)
      gst_value_array_append_value(
          &layout->shapes, gst_value_array_get_value(&earlier->shapes, (guint)origin->earlier));
    else
      gst_cuda_matrix_shapes_append(&layout->shapes, gst_cuda_matrix_regions_name(layout, i),
                                    layout->set, i, origin->spec, origin->part);
  }
  return TRUE;
}

static gboolean compile(Draft *draft, const GstCudaMatrixRegionsSource *source, GArray *specs,
                        GError **error) {
  if (specs->len == 0) {
    Spec whole = {.name = g_strdup("frame"), .box = {0, 0, source->width, source->height}};
    g_array_append_val(specs, whole);
  }
  if (!begin(draft, source, error))
    return FALSE;
  for (guint i = 0; i < specs->len; i++) {
    draft->spec = &g_array_index(specs, Spec, i);
    if (!add_regions(draft, source, error) ||
        !gst_cuda_matrix_regions_check_room(draft->layout, 0, error)) {
      g_prefix_error(error, "Region \"%s\": ", draft->spec->name);
      return FALSE;
    }
  }
  return link_names(draft, error) && finish(draft, source->earlier, error);
}

GstCudaMatrixRegions *gst_cuda_matrix_regions_compile(gpointer element,
                                                      const GstCudaMatrixRegionsSource *source,
                                                      GError **error) {
  g_autoptr(GArray) specs =
      gst_cuda_matrix_regions_parse(source->regions ? source->regions : "", error);
  if (!specs)
    return NULL;
  g_autoptr(GArray) origins = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixOrigin));
  Draft draft = {.element = element,
                 .layout = gst_cuda_matrix_regions_new(source->width, source->height),
                 .origins = origins,
                 .canvas = {source->width, source->height}};
  const gchar *files = draft.layout->files =
      gst_cuda_matrix_files_fingerprint(specs, source->exclude);
  GstCudaMatrixRegionsSource usable = *source;
  if (usable.earlier && (!files || g_strcmp0(files, usable.earlier->files) != 0))
    usable.earlier = NULL;
  if (!compile(&draft, &usable, specs, error))
    gst_cuda_matrix_regions_replace(&draft.layout, NULL);
  cm_region_builder_free(draft.builder);
  free(draft.canvas.runs);
  g_free(draft.weights.data);
  return draft.layout;
}

#include "plugin/regions/from_files.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "plugin/common/warning.h"
#include "plugin/files/load.h"
#include "plugin/files/roi.h"
#include "plugin/regions/shapes.h"

typedef GstCudaMatrixDraft Draft;

static gboolean check_file(Draft *draft, bool done, const gchar *path, GError **error) {
  if (!gst_cuda_matrix_draft_check(draft, done, error))
    g_prefix_error(error, "%s: ", path);
  return done;
}

gboolean gst_cuda_matrix_draft_add_list(Draft *draft, const GArray *cells, GError **error) {
  draft->listed_cells += cells->len;
  if (draft->listed_cells > GST_CUDA_MATRIX_MAX_CELLS_IN_LISTS)
    return GST_CUDA_MATRIX_REFUSE(error, "the lists hold more cells than the limit of %d",
                                  GST_CUDA_MATRIX_MAX_CELLS_IN_LISTS);
  gst_cuda_matrix_draft_name(draft, NULL);
  return gst_cuda_matrix_draft_check(draft,
                                     cm_region_builder_add_cells(draft->builder,
                                                                 (CmCell *)cells->data, cells->len,
                                                                 &draft->status),
                                     error);
}

static gboolean add_listed(Draft *draft, GError **error) {
  const GstCudaMatrixRegionSpec *spec = draft->spec;
  gint64 left_out = 0;
  g_autoptr(GArray) cells =
      gst_cuda_matrix_read_cells(spec->path, spec->order, spec->base, &left_out, error);
  if (cells && left_out > 0)
    gst_cuda_matrix_warn(draft->element,
                         "Region \"%s\": %" G_GINT64_FORMAT " of the %" G_GINT64_FORMAT
                         " rows of %s lack a coordinate, and are left out",
                         spec->name, left_out, left_out + cells->len, spec->path);
  return cells && gst_cuda_matrix_draft_add_list(draft, cells, error);
}

static bool add_labels(Draft *draft, const CmView *image) {
  int64_t *labels = NULL;
  int32_t count = 0;
  if (!cm_region_builder_add_labels(draft->builder, image, GST_CUDA_MATRIX_MAX_REGIONS, &labels,
                                    &count, &draft->status))
    return false;
  for (int32_t i = 0; i < count; i++)
    gst_cuda_matrix_draft_name(draft, "%" G_GINT64_FORMAT, labels[i]);
  free(labels);
  return count > 0 ||
         cm_fail(&draft->status, CM_ERROR_INPUT, "the image has no label: all of it is 0");
}

static gboolean add_image(Draft *draft, GError **error) {
  const gchar *path = draft->spec->path;
  gboolean labels = draft->spec->form == GST_CUDA_MATRIX_FORM_LABELS;
  GstCudaMatrixLoaded image;
  if (!gst_cuda_matrix_load(path, labels ? GST_CUDA_MATRIX_USE_LABELS : GST_CUDA_MATRIX_USE_MASK,
                            draft->layout->width, draft->layout->height, &image, error))
    return FALSE;
  if (!labels)
    gst_cuda_matrix_draft_name(draft, NULL);
  bool done = labels ? add_labels(draft, &image.matrix)
                     : cm_region_builder_add_mask(draft->builder, &image.matrix, &draft->status);
  g_free(image.matrix.data);
  return check_file(draft, done, path, error);
}

static gboolean add_weights(Draft *draft, GError **error) {
  GstCudaMatrixRegions *layout = draft->layout;
  const CmView *stack = &draft->weights;
  gint first = (gint)stack->height;
  if (!gst_cuda_matrix_load_weights(draft->spec->path, layout->width, layout->height,
                                    GST_CUDA_MATRIX_MAX_REGIONS, &draft->weights, error))
    return FALSE;
  for (gint row = first; row < stack->height; row++) {
    CmView image = cm_view_packed((gchar *)stack->data + row * stack->stride, stack->type,
                                  layout->width, layout->height);
    gst_cuda_matrix_regions_weigh_next(layout, row);
    gst_cuda_matrix_draft_name(draft, stack->height - first > 1 ? "%d" : NULL, row - first);
    if (!check_file(draft, cm_region_builder_add_mask(draft->builder, &image, &draft->status),
                    draft->spec->path, error))
      return FALSE;
  }
  return TRUE;
}

typedef struct {
  Draft *draft;
  gint n_empty;
  gchar *first_empty;
} Selections;

static gboolean add_selection(const gchar *name, const CmCanvas *canvas, gpointer data,
                              GError **error) {
  Selections *selections = data;
  if (canvas->n_runs == 0 && selections->n_empty++ == 0)
    selections->first_empty = g_strdup(name);
  gst_cuda_matrix_draft_name(selections->draft, "%s", name);
  return gst_cuda_matrix_regions_check_room(selections->draft->layout, 0, error) &&
         gst_cuda_matrix_draft_add_drawing(selections->draft, error);
}

static gboolean add_selections(Draft *draft, GError **error) {
  Selections selections = {.draft = draft};
  gboolean done = gst_cuda_matrix_read_rois(draft->spec->path, &draft->canvas, add_selection,
                                            &selections, error);
  if (done && selections.n_empty > 0)
    gst_cuda_matrix_warn(draft->element,
                         "Region \"%s\": %d of the ROIs in %s, from \"%s\" on, have no cell in the "
                         "%dx%d frame",
                         draft->spec->name, selections.n_empty, draft->spec->path,
                         selections.first_empty, draft->layout->width, draft->layout->height);
  g_free(selections.first_empty);
  return done;
}

gboolean gst_cuda_matrix_draft_add_file(Draft *draft, GError **error) {
  switch (draft->spec->form) {
  case GST_CUDA_MATRIX_FORM_FILE:
    return add_listed(draft, error);
  case GST_CUDA_MATRIX_FORM_ROI:
    return add_selections(draft, error);
  case GST_CUDA_MATRIX_FORM_WEIGHTS:
    return add_weights(draft, error);
  default:
    return add_image(draft, error);
  }
}

gboolean gst_cuda_matrix_draft_begin(Draft *draft, const gchar *exclude, GError **error) {
  GstCudaMatrixRegions *layout = draft->layout;
  if (!exclude || !*exclude) {
    draft->builder = cm_region_builder_new(layout->width, layout->height, NULL, &draft->status);
    return gst_cuda_matrix_draft_check(draft, draft->builder, error);
  }
  GstCudaMatrixLoaded mask;
  if (gst_cuda_matrix_load(exclude, GST_CUDA_MATRIX_USE_EXCLUDE, layout->width, layout->height,
                           &mask, error)) {
    draft->builder =
        cm_region_builder_new(layout->width, layout->height, &mask.matrix, &draft->status);
    if (check_file(draft, draft->builder, exclude, error))
      layout->excluded = gst_cuda_matrix_shapes_bitmap(&mask.matrix);
    g_free(mask.matrix.data);
  }
  if (!draft->builder)
    g_prefix_error(error, "The mask to exclude: ");
  return draft->builder != NULL;
}

static gboolean append_state(GString *text, const gchar *path) {
  struct stat file;
  if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
    return FALSE;
  g_string_append_printf(text, "%llu %llu %lld %lld.%ld\n", (unsigned long long)file.st_dev,
                         (unsigned long long)file.st_ino, (long long)file.st_size,
                         (long long)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  return TRUE;
}

gchar *gst_cuda_matrix_files_fingerprint(const GArray *specs, const gchar *exclude) {
  GString *text = g_string_new(NULL);
  gboolean known = !exclude || !*exclude || append_state(text, exclude);
  for (guint i = 0; known && i < specs->len; i++) {
    const GstCudaMatrixRegionSpec *spec = &g_array_index(specs, GstCudaMatrixRegionSpec, i);
    if (spec->path) {
      g_string_append_printf(text, "%d %d %d \"%s\" ", spec->form, spec->order, spec->base,
                             spec->name);
      known = append_state(text, spec->path);
    }
  }
  return g_string_free(text, !known);
}

#include "plugin/files/load.h"

#include <stdlib.h>
#include <string.h>

#include "caps/ops/weighted_sums.h"
#include "plugin/files/reader.h"
#include "plugin/files/roi.h"

#define MOST_WEIGHT_BYTES (G_GINT64_CONSTANT(8) << 30)

typedef struct {
  GstCudaMatrixReader *reader;
  GstCudaMatrixInput *input;
  GstCudaMatrixLoaded frame; /* the one read last */
} Loading;

static void loading_clear(Loading *loading) {
  g_clear_pointer(&loading->reader, gst_cuda_matrix_reader_free);
  g_free(loading->frame.matrix.data);
  gst_cuda_matrix_invalid_clear(&loading->frame.invalid);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loading, loading_clear)

static gsize count_cells(const CmView *matrix) {
  return (gsize)(matrix->width * matrix->height);
}

static gboolean allocate_like(Loading *loading, CmType type, CmView *matrix, GError **error) {
  *matrix = cm_view_packed(NULL, type, loading->frame.matrix.width, loading->frame.matrix.height);
  return gst_cuda_matrix_input_allocate(loading->input, &matrix->data,
                                        count_cells(matrix) * (gsize)cm_type_size(type), error);
}

static gboolean read_found(Loading *loading, GError **error) {
  if (!gst_cuda_matrix_reader_read(loading->reader, loading->frame.matrix.data, error))
    return FALSE;
  gst_cuda_matrix_invalid_clear(&loading->frame.invalid);
  loading->frame.invalid =
      gst_cuda_matrix_invalid_copy(gst_cuda_matrix_reader_invalid(loading->reader));
  return TRUE;
}

static gboolean read_first(Loading *loading, GstCudaMatrixUse use, gint64 width, gint64 height,
                           GError **error) {
  GstCudaMatrixShape shape;
  if (loading->input->is_pipe) /* nothing could interrupt the wait for it */
    return gst_cuda_matrix_input_fail(loading->input, error, "it is not a regular file");
  GstFlowReturn flow = gst_cuda_matrix_reader_find(loading->reader, 0, &shape, error);
  if (flow != GST_FLOW_OK)
    return flow == GST_FLOW_EOS &&
           gst_cuda_matrix_input_fail(loading->input, error, "it holds no frame");
  gboolean is_kernel = use == GST_CUDA_MATRIX_USE_KERNEL;
  if (is_kernel && (shape.width > width || shape.height > height))
    return gst_cuda_matrix_input_fail(
        loading->input, error, "it is %dx%d, but may be at most %dx%d (width x height)",
        (gint)shape.width, (gint)shape.height, (gint)width, (gint)height);
  if (!is_kernel && (shape.width != width || shape.height != height))
    return gst_cuda_matrix_input_fail(
        loading->input, error, "it is %dx%d, but the frame is %dx%d (width x height). %s",
        (gint)shape.width, (gint)shape.height, (gint)width, (gint)height,
        shape.width == height && shape.height == width
            ? "Transpose it, as cudatranspose does"
            : "Give a file of the size that the frames have at this element");
  loading->frame.matrix = cm_view_packed(NULL, shape.type, shape.width, shape.height);
  return allocate_like(loading, shape.type, &loading->frame.matrix, error) &&
         read_found(loading, error);
}

static gboolean check_single(Loading *loading, GError **error) {
  GstCudaMatrixShape shape;
  GstFlowReturn flow = gst_cuda_matrix_reader_find(loading->reader, 1, &shape, error);
  if (flow == GST_FLOW_OK)
    gst_cuda_matrix_input_fail(
        loading->input, error,
        "it holds %" G_GINT64_FORMAT
        " frames, where one frame is needed. Save one alone, or their mean from cudatemporal",
        gst_cuda_matrix_reader_count(loading->reader));
  return flow == GST_FLOW_EOS;
}

static void add_valid(const GstCudaMatrixLoaded *frame, gdouble *sums, guint32 *counts) {
  const CmView *cells = &frame->matrix;
  CmRange range = gst_cuda_matrix_invalid_range(&frame->invalid, cells->type);
  for (gint64 y = 0; y < cells->height; y++) {
    for (gint64 x = 0; x < cells->width; x++, sums++, counts++) {
      if (gst_cuda_matrix_invalid_has(&frame->invalid, &range, cells, x, y))
        continue;
      gdouble value = cm_value_to_double(cells->type, cm_view_get(cells, x, y));
      *sums = (*counts)++ ? *sums + value : value;
    }
  }
}

/* GST_FLOW_EOS past the last frame. */
static GstFlowReturn read_another(Loading *loading, gint64 index, GError **error) {
  const CmView *frame = &loading->frame.matrix;
  GstCudaMatrixShape first = {frame->type, frame->width, frame->height}, shape;
  GstFlowReturn flow = gst_cuda_matrix_reader_find(loading->reader, index, &shape, error);
  if (flow != GST_FLOW_OK)
    return flow;
  gboolean done = gst_cuda_matrix_shape_equal(&shape, &first)
                      ? read_found(loading, error)
                      : gst_cuda_matrix_input_fail(loading->input, error,
                                                   "frame %" G_GINT64_FORMAT
                                                   " differs from the first in size or type",
                                                   index);
  return done ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static gboolean add_other_frames(Loading *loading, gdouble *sums, guint32 *counts, GError **error) {
  for (gint64 index = 1;; index++) {
    GstFlowReturn flow = read_another(loading, index, error);
    if (flow != GST_FLOW_OK)
      return flow == GST_FLOW_EOS;
    if (index == G_MAXUINT32)
      return gst_cuda_matrix_input_fail(loading->input, error, "it has too many frames to average");
    add_valid(&loading->frame, sums, counts);
  }
}

/* The frames are summed in order, as numpy.mean(axis=0, dtype=float64) does. */
static gboolean average(Loading *loading, GError **error) {
  CmView mean = {0}, counted = {0};
  gboolean done = allocate_like(loading, CM_FLOAT64, &mean, error) &&
                  allocate_like(loading, CM_UINT32, &counted, error);
  gdouble *sums = mean.data;
  g_autofree guint32 *counts = counted.data;
  if (done) {
    memset(counts, 0, count_cells(&mean) * sizeof *counts);
    add_valid(&loading->frame, sums, counts);
    done = add_other_frames(loading, sums, counts, error);
  }
  for (gsize i = 0; done && i < count_cells(&mean); i++)
    sums[i] = counts[i] ? sums[i] / counts[i] : NAN;
  g_free(loading->frame.matrix.data);
  loading->frame.matrix = mean;
  return done;
}

static gboolean narrow_if_exact(Loading *loading, GError **error) {
  CmView *matrix = &loading->frame.matrix, narrow;
  const gdouble *values = matrix->data;
  for (gsize i = 0; i < count_cells(matrix); i++) {
    if ((gfloat)values[i] != values[i] && !isnan(values[i]))
      return TRUE;
  }
  if (!allocate_like(loading, CM_FLOAT32, &narrow, error))
    return FALSE;
  for (gsize i = 0; i < count_cells(matrix); i++)
    ((gfloat *)narrow.data)[i] = (gfloat)values[i];
  g_free(matrix->data);
  *matrix = narrow;
  return TRUE;
}

static void fill_invalid(const GstCudaMatrixLoaded *frame, guint8 byte) {
  const CmView *cells = &frame->matrix;
  CmRange range = gst_cuda_matrix_invalid_range(&frame->invalid, cells->type);
  if (!cm_type_is_float(cells->type) && gst_cuda_matrix_invalid_is_empty(&frame->invalid))
    return;
  for (gint64 y = 0; y < cells->height; y++) {
    for (gint64 x = 0; x < cells->width; x++) {
      /* An infinity in a mask is simply not 0. */
      if (gst_cuda_matrix_invalid_has(&frame->invalid, &range, cells, x, y) &&
          !isinf(cm_value_to_double(cells->type, cm_view_get(cells, x, y))))
        memset((guint8 *)cells->data + y * cells->stride + x * cells->step, byte,
               (gsize)cells->step);
    }
  }
}

static gboolean check_finite(Loading *loading, GError **error) {
  const CmView *matrix = &loading->frame.matrix;
  for (gint i = 0; i < matrix->width * matrix->height; i++) {
    if (!isfinite(((const gdouble *)matrix->data)[i]))
      return gst_cuda_matrix_input_fail(loading->input, error,
                                        "its cell at x=%d, y=%d is not a finite number",
                                        i % (gint)matrix->width, i / (gint)matrix->width);
  }
  return TRUE;
}

static gboolean prepare(Loading *loading, GstCudaMatrixUse use, GError **error) {
  if (use == GST_CUDA_MATRIX_USE_REFERENCE)
    return TRUE;
  if (use != GST_CUDA_MATRIX_USE_DARK && !check_single(loading, error))
    return FALSE;
  gboolean done = TRUE;
  if (use == GST_CUDA_MATRIX_USE_DARK || use == GST_CUDA_MATRIX_USE_GAIN)
    done = average(loading, error) && narrow_if_exact(loading, error);
  else if (use == GST_CUDA_MATRIX_USE_KERNEL)
    done = average(loading, error) && check_finite(loading, error);
  else
    fill_invalid(&loading->frame, use == GST_CUDA_MATRIX_USE_EXCLUDE ? 1 : 0);
  gst_cuda_matrix_invalid_clear(&loading->frame.invalid);
  return done;
}

static gboolean paint_selection(const gchar *name, const CmCanvas *canvas, gpointer cells,
                                GError **error) {
  for (gint64 i = 0; i < canvas->n_runs; i++) {
    CmLabelRun run = canvas->runs[i];
    memset((guint8 *)cells + (gint64)run.y * canvas->width + run.x, 1, (gsize)run.length);
  }
  return TRUE;
}

static gboolean load_selections(const gchar *path, gint64 width, gint64 height,
                                GstCudaMatrixLoaded *loaded, GError **error) {
  CmCanvas canvas = {.width = (int32_t)width, .height = (int32_t)height};
  g_autofree gpointer cells = g_malloc0_n((gsize)width, (gsize)height);
  gboolean done = gst_cuda_matrix_read_rois(path, &canvas, paint_selection, cells, error);
  free(canvas.runs);
  if (done)
    *loaded =
        (GstCudaMatrixLoaded){cm_view_packed(g_steal_pointer(&cells), CM_UINT8, width, height),
                              GST_CUDA_MATRIX_ALL_VALID};
  return done;
}

static gboolean begin(Loading *loading, const gchar *path, GstCudaMatrixUse use, gint64 width,
                      gint64 height, GError **error) {
  GstCudaMatrixReadOptions options = {.as_labels = use == GST_CUDA_MATRIX_USE_LABELS};
  loading->frame.invalid = GST_CUDA_MATRIX_ALL_VALID;
  loading->reader = gst_cuda_matrix_reader_new(path, &options, -1, error);
  if (!loading->reader)
    return FALSE;
  loading->input = gst_cuda_matrix_reader_input(loading->reader);
  return read_first(loading, use, width, height, error);
}

gboolean gst_cuda_matrix_load(const gchar *path, GstCudaMatrixUse use, gint64 width, gint64 height,
                              GstCudaMatrixLoaded *loaded, GError **error) {
  if ((use == GST_CUDA_MATRIX_USE_MASK || use == GST_CUDA_MATRIX_USE_EXCLUDE) &&
      gst_cuda_matrix_holds_rois(path))
    return load_selections(path, width, height, loaded, error);
  g_auto(Loading) loading = {0};
  if (!begin(&loading, path, use, width, height, error) || !prepare(&loading, use, error))
    return FALSE;
  *loaded = loading.frame;
  loading.frame = (GstCudaMatrixLoaded){.invalid = GST_CUDA_MATRIX_ALL_VALID};
  return TRUE;
}

/* Its rows stay. A float32 stack may become float64. */
static gboolean resize_stack(Loading *loading, CmView *stack, CmType type, gint64 rows,
                             GError **error) {
  CmView resized = cm_view_packed(stack->data, type, stack->width, rows);
  if (resized.stride * rows > MOST_WEIGHT_BYTES)
    return gst_cuda_matrix_input_fail(loading->input, error,
                                      "the weights are past the limit of %d GiB",
                                      (gint)(MOST_WEIGHT_BYTES >> 30));
  if (!gst_cuda_matrix_input_allocate(loading->input, &resized.data, (gsize)(resized.stride * rows),
                                      error))
    return FALSE;
  for (gsize i = type != stack->type ? count_cells(stack) : 0; i-- > 0;) {
    gfloat narrow;
    memcpy(&narrow, (gfloat *)resized.data + i, sizeof narrow);
    ((gdouble *)resized.data)[i] = narrow;
  }
  *stack = resized;
  return TRUE;
}

static gboolean append_weights(Loading *loading, CmView *stack, GError **error) {
  const CmView *cells = &loading->frame.matrix;
  fill_invalid(&loading->frame, 0);
  if (!resize_stack(loading, stack, stack->type, stack->height + 1, error))
    return FALSE;
  gint64 first = (stack->height - 1) * stack->width;
  memset((guint8 *)stack->data + first * stack->step, 0, (gsize)stack->stride);
  for (gint64 y = 0, at = first; y < cells->height; y++) {
    for (gint64 x = 0; x < cells->width; x++, at++) {
      gdouble weight = cm_value_to_double(cells->type, cm_view_get(cells, x, y));
      if (isinf(weight))
        return gst_cuda_matrix_input_fail(loading->input, error,
                                          "the weight at x=%d, y=%d is infinite", (gint)x, (gint)y);
      if (stack->type == CM_FLOAT32 && (gfloat)weight != weight &&
          !resize_stack(loading, stack, CM_FLOAT64, stack->height, error))
        return FALSE;
      if (stack->type == CM_FLOAT32)
        ((gfloat *)stack->data)[at] = (gfloat)weight;
      else
        ((gdouble *)stack->data)[at] = weight;
    }
  }
  return TRUE;
}

gboolean gst_cuda_matrix_load_weights(const gchar *path, gint64 width, gint64 height, gint64 limit,
                                      CmView *stack, GError **error) {
  g_auto(Loading) loading = {0};
  if (!begin(&loading, path, GST_CUDA_MATRIX_USE_MASK, width, height, error))
    return FALSE;
  if (!stack->data)
    *stack = cm_view_packed(NULL, CM_FLOAT32, GST_ROUND_UP_N(width * height, CM_WEIGHTS_GROUP), 0);
  if (stack->width > G_MAXINT32 ||
      gst_cuda_matrix_reader_count(loading.reader) > limit - stack->height)
    return gst_cuda_matrix_input_fail(
        loading.input, error, "weights have a limit of %d images, each of fewer than 2^31 cells",
        (gint)limit);
  GstFlowReturn flow = GST_FLOW_OK;
  for (gint64 index = 1; flow == GST_FLOW_OK; index++)
    flow = append_weights(&loading, stack, error) ? read_another(&loading, index, error)
                                                  : GST_FLOW_ERROR;
  return flow == GST_FLOW_EOS;
}

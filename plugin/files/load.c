#include "plugin/files/load.h"

#include <string.h>

#include "plugin/files/reader.h"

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

static gboolean read_first(Loading *loading, gint64 width, gint64 height, GError **error) {
  GstCudaMatrixShape shape;
  if (loading->input->is_pipe) /* nothing could interrupt the wait for it */
    return gst_cuda_matrix_input_fail(loading->input, error, "it is not a regular file");
  GstFlowReturn flow = gst_cuda_matrix_reader_find(loading->reader, 0, &shape, error);
  if (flow != GST_FLOW_OK)
    return flow == GST_FLOW_EOS &&
           gst_cuda_matrix_input_fail(loading->input, error, "it holds no frame");
  if (shape.width != width || shape.height != height)
    return gst_cuda_matrix_input_fail(
        loading->input, error, "it is %dx%d, but the frame is %dx%d (width x height)",
        (gint)shape.width, (gint)shape.height, (gint)width, (gint)height);
  loading->frame.matrix = cm_view_packed(NULL, shape.type, shape.width, shape.height);
  return allocate_like(loading, shape.type, &loading->frame.matrix, error) &&
         read_found(loading, error);
}

static gboolean check_single(Loading *loading, GError **error) {
  GstCudaMatrixShape shape;
  GstFlowReturn flow = gst_cuda_matrix_reader_find(loading->reader, 1, &shape, error);
  if (flow == GST_FLOW_OK)
    gst_cuda_matrix_input_fail(loading->input, error,
                               "it holds %" G_GINT64_FORMAT " frames, where one frame is needed",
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

static gboolean add_other_frames(Loading *loading, gdouble *sums, guint32 *counts, GError **error) {
  const CmView *frame = &loading->frame.matrix;
  GstCudaMatrixShape first = {frame->type, frame->width, frame->height}, shape;
  for (gint64 index = 1;; index++) {
    GstFlowReturn flow = gst_cuda_matrix_reader_find(loading->reader, index, &shape, error);
    if (flow != GST_FLOW_OK)
      return flow == GST_FLOW_EOS;
    if (!gst_cuda_matrix_shape_equal(&shape, &first))
      return gst_cuda_matrix_input_fail(
          loading->input, error,
          "frame %" G_GINT64_FORMAT " differs from the first in size or type", index);
    if (index == G_MAXUINT32)
      return gst_cuda_matrix_input_fail(loading->input, error, "it has too many frames to average");
    if (!read_found(loading, error))
      return FALSE;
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

static gboolean prepare(Loading *loading, GstCudaMatrixUse use, GError **error) {
  if (use == GST_CUDA_MATRIX_USE_REFERENCE)
    return TRUE;
  if (use != GST_CUDA_MATRIX_USE_DARK && !check_single(loading, error))
    return FALSE;
  gboolean done = TRUE;
  if (use == GST_CUDA_MATRIX_USE_DARK || use == GST_CUDA_MATRIX_USE_GAIN)
    done = average(loading, error) && narrow_if_exact(loading, error);
  else
    fill_invalid(&loading->frame, use == GST_CUDA_MATRIX_USE_EXCLUDE ? 1 : 0);
  gst_cuda_matrix_invalid_clear(&loading->frame.invalid);
  return done;
}

gboolean gst_cuda_matrix_load(const gchar *path, GstCudaMatrixUse use, gint64 width, gint64 height,
                              GstCudaMatrixLoaded *loaded, GError **error) {
  GstCudaMatrixReadOptions options = {.as_labels = use == GST_CUDA_MATRIX_USE_LABELS};
  g_auto(Loading) loading = {.reader = gst_cuda_matrix_reader_new(path, &options, -1, error),
                             .frame.invalid = GST_CUDA_MATRIX_ALL_VALID};
  if (!loading.reader)
    return FALSE;
  loading.input = gst_cuda_matrix_reader_input(loading.reader);
  if (!read_first(&loading, width, height, error) || !prepare(&loading, use, error))
    return FALSE;
  *loaded = loading.frame;
  loading.frame = (GstCudaMatrixLoaded){.invalid = GST_CUDA_MATRIX_ALL_VALID};
  return TRUE;
}

#include "plugin/files/load.h"

#include <string.h>

#include "plugin/files/reader.h"

/* Opens a file and reads its first frame, whose data the caller frees even after a failure. */
static GstCudaMatrixReader *open_first(const gchar *path, CmView *matrix, GError **error) {
  g_autoptr(GstCudaMatrixReader) reader = gst_cuda_matrix_reader_new(path, NULL, -1, error);
  GstCudaMatrixShape shape;
  *matrix = (CmView){0};
  if (!reader)
    return NULL;
  GstCudaMatrixInput *input = gst_cuda_matrix_reader_input(reader);
  if (input->is_pipe) { /* nothing could interrupt the wait for it */
    gst_cuda_matrix_input_fail(input, error, "it is not a regular file");
    return NULL;
  }
  GstFlowReturn flow = gst_cuda_matrix_reader_find(reader, 0, &shape, error);
  if (flow == GST_FLOW_EOS)
    gst_cuda_matrix_input_fail(input, error, "it holds no frame");
  if (flow != GST_FLOW_OK)
    return NULL;
  *matrix = cm_view_packed(NULL, shape.type, shape.width, shape.height);
  if (!gst_cuda_matrix_input_allocate(input, &matrix->data, gst_cuda_matrix_shape_bytes(&shape),
                                      error) ||
      !gst_cuda_matrix_reader_read(reader, matrix->data, error))
    return NULL;
  return g_steal_pointer(&reader);
}

static gboolean keep_if(gboolean ok, CmView *matrix) {
  if (!ok)
    g_clear_pointer(&matrix->data, g_free);
  return ok;
}

gboolean gst_cuda_matrix_load_first(const gchar *path, CmView *matrix, GError **error) {
  g_autoptr(GstCudaMatrixReader) reader = open_first(path, matrix, error);
  return keep_if(reader != NULL, matrix);
}

gboolean gst_cuda_matrix_load_only(const gchar *path, CmView *matrix, GError **error) {
  g_autoptr(GstCudaMatrixReader) reader = open_first(path, matrix, error);
  GstCudaMatrixShape shape;
  GstFlowReturn flow =
      reader ? gst_cuda_matrix_reader_find(reader, 1, &shape, error) : GST_FLOW_ERROR;
  if (flow == GST_FLOW_OK)
    gst_cuda_matrix_input_fail(gst_cuda_matrix_reader_input(reader), error,
                               "it holds %" G_GINT64_FORMAT " frames, where one frame is needed",
                               gst_cuda_matrix_reader_count(reader));
  return keep_if(flow == GST_FLOW_EOS, matrix);
}

static void add_frame(gdouble *sums, const CmView *frame, gboolean is_first) {
  for (gint64 y = 0; y < frame->height; y++) {
    for (gint64 x = 0; x < frame->width; x++, sums++) {
      gdouble value = cm_value_to_double(frame->type, cm_view_get(frame, x, y));
      *sums = is_first ? value : *sums + value;
    }
  }
}

/* `frame` holds the first frame, and then each of the others. */
static gboolean average(GstCudaMatrixReader *reader, const CmView *frame, CmView *mean,
                        GError **error) {
  GstCudaMatrixInput *input = gst_cuda_matrix_reader_input(reader);
  GstCudaMatrixShape first = {frame->type, frame->width, frame->height}, shape;
  gsize n_cells = (gsize)(frame->width * frame->height);
  *mean = cm_view_packed(NULL, CM_FLOAT64, frame->width, frame->height);
  if (!gst_cuda_matrix_input_allocate(input, &mean->data, n_cells * sizeof(gdouble), error))
    return FALSE;
  gdouble *sums = mean->data;
  add_frame(sums, frame, TRUE);

  gint64 count = 1;
  GstFlowReturn flow;
  for (; (flow = gst_cuda_matrix_reader_find(reader, count, &shape, error)) == GST_FLOW_OK;
       count++) {
    if (!gst_cuda_matrix_shape_equal(&shape, &first))
      return gst_cuda_matrix_input_fail(
          input, error, "frame %" G_GINT64_FORMAT " differs from the first in size or type", count);
    if (!gst_cuda_matrix_reader_read(reader, frame->data, error))
      return FALSE;
    add_frame(sums, frame, FALSE);
  }
  for (gsize i = 0; i < n_cells; i++)
    sums[i] /= (gdouble)count;
  return flow == GST_FLOW_EOS;
}

gboolean gst_cuda_matrix_load_mean(const gchar *path, CmView *matrix, GError **error) {
  CmView frame;
  g_autoptr(GstCudaMatrixReader) reader = open_first(path, &frame, error);
  *matrix = (CmView){0};
  gboolean ok = reader && average(reader, &frame, matrix, error);
  g_free(frame.data);
  return keep_if(ok, matrix);
}

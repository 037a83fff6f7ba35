#include "plugin/files/file.h"

#include "plugin/common/error.h"
#include "plugin/files/array.h"
#include "plugin/files/channel.h"
#include "plugin/files/formats/formats.h"
#include "plugin/files/values.h"

static void end_run(GstCudaMatrixReader *reader) {
  g_clear_pointer(&reader->array, gst_cuda_matrix_array_free);
  g_strfreev(reader->facts.channel_names);
  gst_cuda_matrix_invalid_clear(&reader->facts.invalid);
  reader->facts = (GstCudaMatrixRunFacts){.scale = 1, .invalid = GST_CUDA_MATRIX_ALL_VALID};
  reader->first_frame += reader->n_frames;
  reader->n_frames = 0;
}

void gst_cuda_matrix_file_rewind(GstCudaMatrixReader *reader) {
  if (reader->state && reader->format->clear)
    reader->format->clear(reader->state);
  g_clear_pointer(&reader->state, g_free);
  g_clear_pointer(&reader->frame_mask, g_free);
  gst_cuda_matrix_invalid_clear(&reader->invalid);
  gst_cuda_matrix_invalid_clear(&reader->stamp.invalid);
  end_run(reader);
  reader->format = NULL;
  reader->n_runs = reader->first_frame = 0;
}

static gboolean choose_format(GstCudaMatrixReader *reader, GError **error) {
  const GstCudaMatrixFileFormat *format = gst_cuda_matrix_format_recognise(reader, error);
  if (!format)
    return FALSE;
  GST_DEBUG("\"%s\" is %s", reader->input.path, format->name);
  if (!format->next)
    return GST_CUDA_MATRIX_READER_REFUSE(reader, error, "this build of the plugin has no %s reader",
                                         format->name);
  if (reader->input.is_pipe && !format->reads_pipes)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "%s cannot come from a pipe; only .npy, PGM and headerless bytes (type, width, height) can",
        format->name);
  if (reader->options.frame_axis != 0 && !format->has_axes)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "frame-axis applies to arrays, as in .npy and HDF5, not to %s",
        format->name);
  if (reader->options.dataset && !format->has_datasets)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "dataset applies to files of named arrays, such as HDF5, not to %s",
        format->name);
  reader->format = format;
  reader->state = g_malloc0(format->state_size);
  return TRUE;
}

static GstFlowReturn next_run(GstCudaMatrixReader *reader, GError **error) {
  gint64 n_runs = reader->n_runs;
  end_run(reader);
  if ((!reader->format && !choose_format(reader, error)) || !reader->format->next(reader, error))
    return GST_FLOW_ERROR;
  if (!isfinite(reader->facts.scale) || !isfinite(reader->facts.offset)) {
    gst_cuda_matrix_input_fail(&reader->input, error, "its scale or offset is not a finite number");
    return GST_FLOW_ERROR;
  }
  return reader->n_runs > n_runs ? GST_FLOW_OK : GST_FLOW_EOS;
}

static GstFlowReturn find_in_run(GstCudaMatrixReader *reader, GError **error) {
  if (!gst_cuda_matrix_channel_check(reader, error))
    return GST_FLOW_ERROR;
  gint64 plane = gst_cuda_matrix_channel_plane(reader);
  gst_cuda_matrix_invalid_clear(&reader->stamp.invalid);
  reader->stamp = (GstCudaMatrixStamp){-1, GST_CLOCK_TIME_NONE, GST_CUDA_MATRIX_ALL_VALID};
  if (reader->format->find && !reader->format->find(reader, plane, &reader->stamp, error))
    return GST_FLOW_ERROR;
  return reader->array ? gst_cuda_matrix_array_find(reader, plane, error) : GST_FLOW_OK;
}

GstFlowReturn gst_cuda_matrix_file_find(GstCudaMatrixReader *reader, gint64 frame, gint64 *n_frames,
                                        GError **error) {
  GstFlowReturn flow = GST_FLOW_OK;
  reader->may_come = FALSE;
  if (frame < reader->first_frame)
    gst_cuda_matrix_file_rewind(reader);
  while (flow == GST_FLOW_OK && frame - reader->first_frame >= reader->n_frames)
    flow = next_run(reader, error);
  reader->found = frame - reader->first_frame;
  *n_frames = reader->first_frame;
  if (flow == GST_FLOW_OK)
    flow = find_in_run(reader, error);
  if (flow != GST_FLOW_OK) /* so that no format is asked to go on from its end or from an error */
    gst_cuda_matrix_file_rewind(reader);
  return flow;
}

gboolean gst_cuda_matrix_file_read(GstCudaMatrixReader *reader, gpointer data, GError **error) {
  if (!gst_cuda_matrix_channel_read(reader, data, error)) {
    gst_cuda_matrix_file_rewind(reader);
    return FALSE;
  }
  GstCudaMatrixConversion conversion = gst_cuda_matrix_conversion_new(reader);
  gst_cuda_matrix_conversion_apply(&conversion, data);
  gst_cuda_matrix_invalid_clear(&reader->invalid);
  reader->invalid = conversion.invalid;
  return TRUE;
}

#include <string.h>

#include "plugin/files/array.h"

enum { FILE_HEAD = 4096, PIPE_HEAD = 6 };

/* The first that recognises a file reads it. */
static const GstCudaMatrixFileFormat *const formats[] = {
    &gst_cuda_matrix_npy_format,  &gst_cuda_matrix_tiff_format, &gst_cuda_matrix_png_format,
    &gst_cuda_matrix_hdf5_format, &gst_cuda_matrix_pgm_format,  &gst_cuda_matrix_pdb_format,
    &gst_cuda_matrix_xyz_format,  &gst_cuda_matrix_text_format,
};

GstCudaMatrixReader *gst_cuda_matrix_reader_new(const gchar *path,
                                                const GstCudaMatrixReadOptions *options,
                                                gint cancel_fd, GError **error) {
  g_autoptr(GstCudaMatrixReader) reader = g_new0(GstCudaMatrixReader, 1);
  if (options)
    reader->options = *options;
  reader->options.dataset = g_strdup(reader->options.dataset);
  if (!gst_cuda_matrix_input_open(&reader->input, path, cancel_fd, error))
    return NULL;
  reader->input.n_threads = reader->options.n_threads;
  return g_steal_pointer(&reader);
}

static void start_afresh(GstCudaMatrixReader *reader) {
  if (reader->state && reader->format->clear)
    reader->format->clear(reader->state);
  g_clear_pointer(&reader->state, g_free);
  g_clear_pointer(&reader->array, gst_cuda_matrix_array_free);
  reader->format = NULL;
  reader->n_runs = reader->first_frame = reader->n_frames = 0;
}

void gst_cuda_matrix_reader_free(GstCudaMatrixReader *reader) {
  start_afresh(reader);
  gst_cuda_matrix_input_clear(&reader->input);
  g_free(reader->options.dataset);
  g_free(reader);
}

GstCudaMatrixInput *gst_cuda_matrix_reader_input(GstCudaMatrixReader *reader) {
  return &reader->input;
}

#define DECODE ": use filesrc ! decodebin in place of matrixfilesrc"

/* Files that people bring by mistake are told what they are. */
static const gchar *why_unread(const guint8 *head, gsize size) {
  static const struct {
    gsize offset;
    const gchar *signature, *why;
  } others[] = {
      {0, "PK\3\4",
       "it is a zip archive, such as .npz or .xlsx: unpack it, or save it as .npy or CSV"},
      {0, "\x1f\x8b", "it is compressed with gzip: unpack it first"},
      {0, "MATLAB 5.0", "it is a MATLAB file older than 7.3: save it with -v7.3"},
      {0, "\xff\xd8\xff", "it is a JPEG picture" DECODE},
      {0, "\x1a\x45\xdf\xa3", "it is a WebM or Matroska video" DECODE},
      {4, "ftyp", "it is an MP4 or QuickTime video" DECODE},
      {8, "AVI ", "it is an AVI video" DECODE},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
    gsize length = strlen(others[i].signature);
    if (others[i].offset + length <= size &&
        memcmp(head + others[i].offset, others[i].signature, length) == 0)
      return others[i].why;
  }
  return "its format is not recognised: it is not .npy, TIFF, HDF5, PNG, PGM, PDB, XYZ or a text "
         "table. For headerless bytes, set type, width and height on matrixfilesrc";
}

static const GstCudaMatrixFileFormat *recognise(GstCudaMatrixReader *reader, GError **error) {
  const GstCudaMatrixReadOptions *options = &reader->options;
  gboolean described = options->has_type || options->width || options->height;
  if (options->header_size > 0)
    return &gst_cuda_matrix_raw_format;

  gsize size;
  const guint8 *head = gst_cuda_matrix_input_peek(
      &reader->input, 0, reader->input.is_pipe ? PIPE_HEAD : FILE_HEAD, &size, error);
  if (!head)
    return NULL;
  for (gsize i = 0; size > 0 && i < G_N_ELEMENTS(formats); i++) {
    if ((formats[i]->has_signature || !described) &&
        formats[i]->recognises(head, MIN(size, FILE_HEAD)))
      return formats[i];
  }
  if (described)
    return &gst_cuda_matrix_raw_format;
  gst_cuda_matrix_input_fail(&reader->input, error, "%s",
                             size == 0 ? "it is empty" : why_unread(head, size));
  return NULL;
}

static gboolean choose_format(GstCudaMatrixReader *reader, GError **error) {
  const GstCudaMatrixFileFormat *format = recognise(reader, error);
  if (!format)
    return FALSE;
  if (!format->next)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "this build of the plugin has no %s reader",
                                       format->name);
  if (reader->input.is_pipe && !format->reads_pipes)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "%s cannot come from a pipe; only .npy, PGM and headerless bytes (type, width, height) can",
        format->name);
  if (reader->options.frame_axis != 0 && !format->has_axes)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "frame-axis applies to .npy and HDF5, not to %s", format->name);
  if (reader->options.dataset && !format->has_datasets)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "dataset applies to HDF5, not to %s",
                                       format->name);
  reader->format = format;
  reader->state = g_malloc0(format->state_size);
  return TRUE;
}

gboolean gst_cuda_matrix_find_type(gboolean is_float, gboolean is_signed, gint64 size,
                                   CmType *type) {
  for (gint i = 0; i < CM_TYPE_COUNT; i++) {
    *type = i;
    if (cm_type_is_float(i) == is_float && cm_type_is_signed(i) == is_signed &&
        cm_type_size(i) == size)
      return TRUE;
  }
  return FALSE;
}

gboolean gst_cuda_matrix_begin_run(GstCudaMatrixReader *reader, GstCudaMatrixShape shape,
                                   gint64 n_frames, GError **error) {
  const gchar *why = NULL;
  if (shape.width < 1 || shape.height < 1)
    why = "is empty";
  else if (shape.width > G_MAXINT32 || shape.height > G_MAXINT32)
    why = "is past the limit of 2147483647 cells a side";
  else if (shape.width * shape.height > GST_CUDA_MATRIX_MAX_FRAME_BYTES / cm_type_size(shape.type))
    why = "is past the limit of 64 GiB";
  if (why && n_frames > 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "a %s frame of %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT " %s",
                                       cm_type_name(shape.type), shape.width, shape.height, why);
  reader->shape = shape;
  reader->n_frames = MIN(n_frames, G_MAXINT64 - reader->first_frame);
  reader->n_runs++;
  return TRUE;
}

static GstFlowReturn next_run(GstCudaMatrixReader *reader, GError **error) {
  if (!reader->format && !choose_format(reader, error))
    return GST_FLOW_ERROR;
  gint64 n_runs = reader->n_runs;
  reader->first_frame += reader->n_frames;
  reader->n_frames = 0;
  g_clear_pointer(&reader->array, gst_cuda_matrix_array_free);
  if (!reader->format->next(reader, error))
    return GST_FLOW_ERROR;
  return reader->n_runs > n_runs ? GST_FLOW_OK : GST_FLOW_EOS;
}

GstFlowReturn gst_cuda_matrix_reader_find(GstCudaMatrixReader *reader, gint64 frame,
                                          GstCudaMatrixShape *shape, GError **error) {
  GstFlowReturn flow = GST_FLOW_OK;
  if (frame < reader->first_frame)
    start_afresh(reader);
  while (flow == GST_FLOW_OK && frame - reader->first_frame >= reader->n_frames)
    flow = next_run(reader, error);
  reader->found = frame - reader->first_frame;
  if (flow == GST_FLOW_OK && reader->array)
    flow = gst_cuda_matrix_array_find(reader, error);
  if (flow == GST_FLOW_OK)
    *shape = reader->shape;
  else
    start_afresh(reader); /* so that no format is asked to go on from its end or from an error */
  return flow;
}

gboolean gst_cuda_matrix_reader_read(GstCudaMatrixReader *reader, gpointer data, GError **error) {
  gboolean ok = reader->array ? gst_cuda_matrix_array_read(reader, data, error)
                              : reader->format->read(reader, reader->found, data, error);
  if (!ok)
    start_afresh(reader);
  return ok;
}

gint64 gst_cuda_matrix_reader_count(GstCudaMatrixReader *reader) {
  start_afresh(reader);
  while (next_run(reader, NULL) == GST_FLOW_OK)
    continue;
  gint64 count = reader->first_frame;
  start_afresh(reader);
  return count;
}

/* Headerless bytes, as the options describe them. */
#include "plugin/files/array.h"

/* A last frame that is not whole counts, so that it is reported. */
static gint64 count_frames(gint64 bytes, const GstCudaMatrixReadOptions *options) {
  gint64 row_bytes = (gint64)options->width * cm_type_size(options->type);
  return bytes <= 0 ? 0 : (bytes - 1) / row_bytes / options->height + 1;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  const GstCudaMatrixReadOptions *options = &reader->options;
  if (reader->n_runs > 0)
    return TRUE;
  if (!options->has_type || !options->width || !options->height)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "headerless bytes need all of type, width and height");
  gsize available = 1;
  if (options->header_size > 0 &&
      !gst_cuda_matrix_input_peek(&reader->input, options->header_size - 1, 1, &available, error))
    return FALSE;
  if (available == 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it has fewer bytes than header-size");
  gint64 n_frames = GST_CUDA_MATRIX_UNCOUNTED, end;
  if (!reader->input.is_pipe)
    n_frames =
        count_frames(gst_cuda_matrix_input_size(&reader->input) - options->header_size, options);
  GstCudaMatrixArrayLayout layout = {.offset = options->header_size,
                                     .type = options->type,
                                     .rank = 3,
                                     .sizes = {n_frames, options->height, options->width},
                                     .big_endian = options->big_endian};
  return gst_cuda_matrix_begin_array(reader, &layout, &end, error);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_raw_format = {
    .name = "headerless bytes",
    .reads_pipes = TRUE,
    .next = next,
};

/* NeXus in HDF5: a chunk for each frame, with the frames' numbers, times and invalid cells. */
#include "caps/fail.h"
#include "plugin/files/writers/hdf5_file.h"
#include "plugin/files/writers/writer_format.h"

enum { NUMBERS_IN_CHUNK = 512 };

typedef GstCudaMatrixHdf5Object Object;

typedef struct {
  GstCudaMatrixHdf5File *file;
  Object *entry, *group, *data, *frame, *pts;
  Object *first, *valid_min, *valid_max, *mask; /* NULL until there are invalid cells */
} State;

static Object *add_group(Object *parent, const gchar *name, const gchar *nexus_class) {
  Object *group = gst_cuda_matrix_hdf5_add(parent, name, NULL);
  gst_cuda_matrix_hdf5_set_text(group, "NX_class", nexus_class);
  return group;
}

static Object *add_numbers(Object *group, const gchar *name, CmType type) {
  return gst_cuda_matrix_hdf5_add(
      group, name, &(GstCudaMatrixHdf5Rows){.type = type, .chunk_rows = NUMBERS_IN_CHUNK});
}

static Object *add_matrices(Object *group, const gchar *name, GstCudaMatrixShape shape,
                            GstCudaMatrixCompression compression) {
  GstCudaMatrixHdf5Rows rows = {.type = shape.type,
                                .rank = 2,
                                .sizes = {shape.height, shape.width},
                                .chunk_rows = 1,
                                .compression = compression};
  return gst_cuda_matrix_hdf5_add(group, name, &rows);
}

static void make_file(State *state, GstCudaMatrixDestination *destination) {
  state->file = gst_cuda_matrix_hdf5_file_new(destination);
  Object *root = gst_cuda_matrix_hdf5_root(state->file);
  gst_cuda_matrix_hdf5_set_text(root, "default", "entry");
  state->entry = add_group(root, "entry", "NXentry");
  gst_cuda_matrix_hdf5_set_text(state->entry, "default", "data");
  state->group = add_group(state->entry, "data", "NXdata");
  gst_cuda_matrix_hdf5_set_text(state->group, "signal", "data");
  state->frame = add_numbers(state->group, "frame", CM_INT64);
  state->pts = add_numbers(state->group, "pts", CM_INT64);
  gst_cuda_matrix_hdf5_set_text(state->pts, "units", "ns");
}

static gboolean check_chunk(const GstCudaMatrixRecording *recording, gsize size, GError **error) {
  return size <= G_MAXUINT32 ||
         GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                              "Cannot write \"%s\": a frame of %zu bytes is past HDF5's limit of "
                              "4 GiB for a chunk; .npy and TIFF take it",
                              gst_cuda_matrix_destination_path(recording->destination), size);
}

static gboolean begin(GstCudaMatrixRecording *recording, GError **error) {
  State *state = recording->state;
  if (!check_chunk(recording, gst_cuda_matrix_shape_bytes(&recording->shape), error))
    return FALSE;
  if (state->file)
    gst_cuda_matrix_hdf5_remove(state->group, state->data);
  else
    make_file(state, recording->destination);
  state->data = add_matrices(state->group, "data", recording->shape, recording->compression);
  return gst_cuda_matrix_hdf5_commit(state->file, error);
}

static void add_change(const GstCudaMatrixRecording *recording,
                       const GstCudaMatrixInvalid *invalid) {
  State *state = recording->state;
  GstCudaMatrixShape bytes = {CM_UINT8,
                              (gint64)gst_cuda_matrix_bitmap_stride(recording->shape.width),
                              recording->shape.height};
  if (!state->first) {
    Object *group = add_group(state->entry, "invalid", "NXcollection");
    state->first = add_numbers(group, "first", CM_INT64);
    state->valid_min = add_numbers(group, "valid_min", CM_FLOAT64);
    state->valid_max = add_numbers(group, "valid_max", CM_FLOAT64);
    state->mask = add_matrices(group, "mask", bytes, GST_CUDA_MATRIX_COMPRESSION_NONE);
  }
  g_autofree guint8 *none =
      invalid->mask.bits ? NULL : g_malloc0(gst_cuda_matrix_shape_bytes(&bytes));
  gst_cuda_matrix_hdf5_append(&state->first->chunks, &recording->n_frames, 1);
  gst_cuda_matrix_hdf5_append(&state->valid_min->chunks, &invalid->valid_min, 1);
  gst_cuda_matrix_hdf5_append(&state->valid_max->chunks, &invalid->valid_max, 1);
  gst_cuda_matrix_hdf5_append(&state->mask->chunks, none ? none : invalid->mask.bits, 1);
}

static gboolean append(GstCudaMatrixRecording *recording, gconstpointer cells, gsize size,
                       const GstCudaMatrixStamp *stamp, GError **error) {
  State *state = recording->state;
  if (!check_chunk(recording, size, error))
    return FALSE;
  if (!gst_cuda_matrix_invalid_equal(&stamp->invalid, &recording->invalid))
    add_change(recording, &stamp->invalid);
  gst_cuda_matrix_hdf5_append_chunk(&state->data->chunks, cells, size);
  gst_cuda_matrix_hdf5_append(&state->frame->chunks, &stamp->number, 1);
  gst_cuda_matrix_hdf5_append(&state->pts->chunks, &stamp->time,
                              1); /* no time has the bits of -1 */
  return gst_cuda_matrix_hdf5_commit(state->file, error);
}

static gboolean trim(GstCudaMatrixRecording *recording, GError **error) {
  const State *state = recording->state;
  return gst_cuda_matrix_hdf5_trim(gst_cuda_matrix_hdf5_space(state->file), error);
}

static void clear(gpointer data) {
  State *state = data;
  g_clear_pointer(&state->file, gst_cuda_matrix_hdf5_file_free);
}

const GstCudaMatrixWriterFormat gst_cuda_matrix_nexus_writer = {
    .extensions = "h5 hdf5 nxs",
    .compresses = TRUE,
    .state_size = sizeof(State),
    .begin = begin,
    .append = append,
    .trim = trim,
    .clear = clear,
};

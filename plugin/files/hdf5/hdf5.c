/* HDF5 through libhdf5; so also NeXus, an Eiger's runs, NetCDF-4 and MATLAB 7.3. */
#include "plugin/files/format.h"
#include "plugin/files/hdf5/superblock.h"

static gboolean recognises_file(GstCudaMatrixInput *input) {
  return gst_cuda_matrix_h5_find_superblock(input, &(GstCudaMatrixSuperblock){0});
}

#ifdef HAVE_HDF5
#include <malloc.h>
#include <string.h>

#include "plugin/common/error.h"
#include "plugin/files/hdf5/conventions.h"
#include "plugin/files/hdf5/detector.h"
#include "plugin/files/hdf5/links.h"
#include "plugin/files/hdf5/recording.h"
#include "plugin/files/hdf5/types.h"

/* Past this size, a frame or a dataset must be on the disk in some proportion. */
enum { TRUSTED_BYTES = 256 << 20, MOST_FRAME_RATIO = 1 << 12, MOST_DATASET_RATIO = 1 << 24 };

enum { LOOK_AHEAD = 64, MANY_SOURCES = 500 };

typedef struct {
  H5Choice choice;
  H5Detector detector;
  gdouble last_image; /* the number that an Eiger gave the last frame of the last part */

  /* The present run. */
  H5Dataset *dataset;
  H5Recording *recording;
  H5Handle memory_type;
  GstCudaMatrixDimensions dimensions;
  GstCudaMatrixStack stack;
  guint8 *columns; /* a plane of MATLAB's */
} State;

static void end_dataset(State *state) {
  g_clear_pointer(&state->dataset, gst_cuda_matrix_h5_dataset_free);
  g_clear_pointer(&state->recording, gst_cuda_matrix_h5_recording_free);
  g_clear_pointer(&state->columns, g_free);
  gst_cuda_matrix_h5_release(&state->memory_type);
}

static gboolean begin_planes(GstCudaMatrixReader *reader, hid_t object, CmType type,
                             GError **error) {
  State *state = reader->state;
  GstCudaMatrixDimensions *dimensions = &state->dimensions;
  const hsize_t *sizes;
  *dimensions = (GstCudaMatrixDimensions){
      .type = type, .rank = gst_cuda_matrix_h5_dataset_sizes(state->dataset, &sizes)};
  for (gint axis = 0; axis < dimensions->rank; axis++)
    dimensions->sizes[axis] = (gint64)MIN(sizes[axis], G_MAXINT64 - 1);
  if (!cm_type_is_float(type) && gst_cuda_matrix_h5_says(object, "_Unsigned", "true"))
    gst_cuda_matrix_find_type(FALSE, FALSE, cm_type_size(type), &dimensions->type);
  gst_cuda_matrix_h5_name_axes(state->choice.group, object, dimensions);
  gst_cuda_matrix_h5_detector_find(reader, &state->detector, &state->choice, object, dimensions);
  dimensions->is_frames |= state->recording != NULL;
  return gst_cuda_matrix_begin_stack(reader, dimensions, &state->stack, error);
}

static gdouble plane_bytes(const GstCudaMatrixReader *reader) {
  return (gdouble)gst_cuda_matrix_shape_bytes(&reader->shape) * reader->planes.n_samples;
}

static gboolean check_stored(GstCudaMatrixReader *reader, gdouble stored, gdouble promised,
                             gdouble most_ratio, GError **error) {
  reader->may_come = stored * most_ratio < promised;
  return !reader->may_come ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                     "%s was written of the %.0f bytes that it promises",
                                     stored > 0 ? "next to nothing" : "nothing", promised);
}

/* An Eiger numbers the frames of its parts, which shows one that is short or from another run. */
static gboolean check_sequence(GstCudaMatrixReader *reader, hid_t object, GError **error) {
  State *state = reader->state;
  gdouble first = gst_cuda_matrix_h5_number(object, "image_nr_low"), due = state->last_image + 1;
  state->last_image = first + (gdouble)reader->n_frames - 1;
  if (reader->n_runs == 1 || isnan(first - due) || first == due)
    return TRUE;
  g_autofree gchar *file = gst_cuda_matrix_h5_file_name(object);
  return GST_CUDA_MATRIX_READER_FAIL(
      reader, error, "its part \"%s\" begins with image %.0f, so that image %.0f is missing", file,
      first, due);
}

static gboolean begin_dataset(GstCudaMatrixReader *reader, hid_t object, const gchar *name,
                              GError **error) {
  State *state = reader->state;
  const hsize_t *sizes;
  CmType type;
  gboolean is_numeric =
      H5Iget_type(object) == H5I_DATASET && gst_cuda_matrix_h5_find_type(object, &type);
  if (is_numeric && !(state->dataset = gst_cuda_matrix_h5_dataset_new(reader, object, error)))
    return FALSE;
  if (!is_numeric || gst_cuda_matrix_h5_dataset_sizes(state->dataset, &sizes) < 1)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "its dataset %s is not an array of integers or of floats of up to 64 bits",
        name);
  state->memory_type = gst_cuda_matrix_h5_memory_type(object, type);
  if (!gst_cuda_matrix_h5_recording_open(reader, object, &state->recording, error) ||
      !begin_planes(reader, object, type, error))
    return FALSE;
  GST_DEBUG("%s has %" G_GINT64_FORMAT " frames", name, reader->n_frames);
  reader->facts.is_live = TRUE; /* a file that is not so does not open while it is written */
  if (reader->n_frames == 0)
    return TRUE;
  gdouble bytes = plane_bytes(reader) * (gdouble)reader->n_frames;
  return (bytes <= TRUSTED_BYTES ||
          check_stored(reader, gst_cuda_matrix_h5_dataset_bytes(state->dataset), bytes,
                       MOST_DATASET_RATIO, error)) &&
         check_sequence(reader, object, error) &&
         gst_cuda_matrix_h5_apply_cf(reader, object, type, error) &&
         gst_cuda_matrix_h5_detector_describe(reader, &state->detector, &state->choice, object,
                                              state->dataset, error);
}

/* libhdf5 takes 15 KB for each source of a virtual dataset while that is open, and keeps it. */
static void return_memory(State *state) {
  if (state->choice.names->len == 1) {
    gst_cuda_matrix_h5_release(&state->choice.group);
    gst_cuda_matrix_h5_release(&state->choice.entry);
  }
  H5garbage_collect();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  G_GNUC_UNUSED g_auto(H5Session) session = gst_cuda_matrix_h5_enter();
  if (reader->n_runs == 0) {
    g_auto(H5Handle) root = gst_cuda_matrix_h5_open_file(reader, reader->input.path, error);
    if (root < 0 || !gst_cuda_matrix_h5_choose(reader, root, &state->choice, error))
      return FALSE;
  }
  end_dataset(state);
  if (reader->n_runs == state->choice.names->len)
    return TRUE;
  const gchar *name = state->choice.names->pdata[reader->n_runs];
  g_autoptr(GError) cause = NULL;
  g_auto(H5Handle) object = gst_cuda_matrix_h5_open(reader, state->choice.group, name, &cause);
  if (object > 0) {
    gboolean ok = begin_dataset(reader, object, name, error);
    gst_cuda_matrix_h5_release(&object);
    if (ok && gst_cuda_matrix_h5_dataset_sources(state->dataset) > MANY_SOURCES)
      return_memory(state);
    return ok;
  }
  gdouble planned = gst_cuda_matrix_h5_detector_planned(reader, &state->detector);
  if (planned > 0 && (gdouble)reader->first_frame >= planned) /* a link to spare */
    return TRUE;
  if (!cause)
    return gst_cuda_matrix_h5_fail_to_find(reader, name, error);
  g_propagate_error(error, g_steal_pointer(&cause));
  return FALSE;
}

static gboolean transfer_plane(gint64 plane, H5Transfer *transfer, GError **error) {
  const State *state = transfer->reader->state;
  gint64 starts[GST_CUDA_MATRIX_MAX_RANK], counts[GST_CUDA_MATRIX_MAX_RANK];
  hsize_t stored_starts[H5S_MAX_RANK], stored_counts[H5S_MAX_RANK];
  gint rank = state->dimensions.rank;
  gst_cuda_matrix_stack_box(transfer->reader, &state->dimensions, &state->stack, plane, starts,
                            counts);
  for (gint i = 0; i < rank; i++) {
    gint axis = state->dimensions.fortran_order ? rank - 1 - i : i;
    stored_starts[i] = (hsize_t)starts[axis];
    stored_counts[i] = (hsize_t)counts[axis];
  }
  transfer->type = state->memory_type;
  return gst_cuda_matrix_h5_dataset_read(state->dataset, transfer, stored_starts, stored_counts,
                                         error);
}

/* Whether a writer that has closed the file went on past the found frame, and so left it out. */
static gboolean was_passed_over(GstCudaMatrixReader *reader) {
  gint64 end = MIN(reader->n_frames, reader->found + LOOK_AHEAD);
  for (gint64 frame = reader->found + 1; !reader->is_unsettled && frame < end; frame++) {
    H5Transfer look = {.reader = reader};
    if (transfer_plane(gst_cuda_matrix_plane_of(&reader->planes, frame, 0), &look, NULL) &&
        !look.lacks_cells)
      return TRUE;
  }
  return FALSE;
}

/* A dataset is often longer than what has been written of it so far. */
static gboolean check_arrived(GstCudaMatrixReader *reader, gint64 plane, GError **error) {
  H5Transfer look = {.reader = reader};
  if (!transfer_plane(plane, &look, error))
    return FALSE;
  if (!look.lacks_cells || (!reader->is_unsettled && !reader->is_last) || was_passed_over(reader))
    return TRUE;
  reader->may_come = TRUE;
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "frame %" G_GINT64_FORMAT " is not written yet",
                                     reader->first_frame + reader->found);
}

static gboolean find(GstCudaMatrixReader *reader, gint64 plane, GstCudaMatrixStamp *stamp,
                     GError **error) {
  const State *state = reader->state;
  G_GNUC_UNUSED g_auto(H5Session) session = gst_cuda_matrix_h5_enter();
  H5Transfer scales = {.reader = reader, .weighs = TRUE};
  if (plane_bytes(reader) > TRUSTED_BYTES &&
      !(transfer_plane(plane, &scales, error) &&
        check_stored(reader, scales.stored, plane_bytes(reader), MOST_FRAME_RATIO, error)))
    return FALSE;
  if (reader->options.follow && !check_arrived(reader, plane, error))
    return FALSE;
  return !state->recording || reader->options.frame_axis != 0 ||
         gst_cuda_matrix_h5_recording_stamp(reader, state->recording, plane, stamp, error);
}

/* A cell is invalid where any of its samples was never written. */
static gboolean mark_gaps(GstCudaMatrixReader *reader, const H5Transfer *transfer, GError **error) {
  if (!transfer->gaps || !memchr(transfer->gaps, 1, transfer->n_values))
    return TRUE;
  guint8 *mask = gst_cuda_matrix_frame_mask(reader, error);
  gboolean by_columns = ((const State *)reader->state)->dimensions.fortran_order;
  gint64 width = reader->shape.width, height = reader->shape.height;
  gint64 n_samples = reader->planes.n_samples;
  for (gint64 y = 0; mask && y < height; y++) {
    for (gint64 x = 0; x < width; x++) {
      const guint8 *gaps =
          transfer->gaps + (by_columns ? x * height + y : y * width + x) * n_samples;
      for (gint64 sample = 0; sample < n_samples; sample++)
        mask[y * width + x] |= gaps[sample];
    }
  }
  return mask != NULL;
}

static gboolean read_plane(GstCudaMatrixReader *reader, gint64 plane, gpointer data,
                           GError **error) {
  State *state = reader->state;
  G_GNUC_UNUSED g_auto(H5Session) session = gst_cuda_matrix_h5_enter();
  if (state->dimensions.fortran_order &&
      !gst_cuda_matrix_input_allocate(&reader->input, &state->columns, (gsize)plane_bytes(reader),
                                      error))
    return FALSE;
  H5Transfer transfer = {.reader = reader, .data = state->columns ? state->columns : data};
  gboolean ok = transfer_plane(plane, &transfer, error) && mark_gaps(reader, &transfer, error) &&
                gst_cuda_matrix_h5_detector_mask(reader, &state->detector, error);
  if (ok && state->columns)
    gst_cuda_matrix_columns_to_rows(&reader->shape, state->columns, data);
  g_free(transfer.gaps);
  return ok;
}

static GstCudaMatrixChunks *locate(GstCudaMatrixReader *reader, gint64 plane) {
  State *state = reader->state;
  G_GNUC_UNUSED g_auto(H5Session) session = gst_cuda_matrix_h5_enter();
  H5Transfer transfer = {.reader = reader, .locates = TRUE};
  if (state->dimensions.fortran_order || !transfer_plane(plane, &transfer, NULL) ||
      (transfer.chunks && !gst_cuda_matrix_h5_detector_mask(reader, &state->detector, NULL)))
    g_clear_pointer(&transfer.chunks, gst_cuda_matrix_chunks_free);
  return transfer.chunks;
}

static void clear(gpointer data) {
  State *state = data;
  G_GNUC_UNUSED g_auto(H5Session) session = gst_cuda_matrix_h5_enter();
  end_dataset(state);
  gst_cuda_matrix_h5_detector_clear(&state->detector);
  gst_cuda_matrix_h5_choice_clear(&state->choice);
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_hdf5_format = {
    .name = "HDF5",
    .recognises = gst_cuda_matrix_h5_has_signature,
    .recognises_file = recognises_file,
    .has_signature = TRUE,
    .has_axes = TRUE,
    .has_datasets = TRUE,
#ifdef HAVE_HDF5
    .state_size = sizeof(State),
    .next = next,
    .find = find,
    .read = read_plane,
    .locate = locate,
    .clear = clear,
#endif
};

/* A dataset of an HDF5 file, through libhdf5; so also NeXus, NetCDF-4 and MATLAB 7.3. */
#include <limits.h>
#include <string.h>

#include "plugin/files/array.h"

enum { LEAST_USER_BLOCK = 512 };

static gboolean recognises(const guint8 *head, gsize size) {
  for (gsize at = 0; at + 6 <= size; at = MAX(LEAST_USER_BLOCK, 2 * at)) {
    if (memcmp(head + at, "\x89HDF\r\n", 6) == 0)
      return TRUE;
  }
  return FALSE;
}

#ifdef HAVE_HDF5
#include <hdf5.h>

#include "plugin/files/hdf5/lzf.h"

enum { MAX_CHUNK_CACHE = 256 << 20, CHUNK_SLOTS = 10007, MAX_LISTED = 20 };

/* libhdf5 is often built without locks of its own. */
G_LOCK_DEFINE_STATIC(library);

typedef hid_t Handle;

static void release(Handle *handle) {
  if (*handle > 0)
    H5Idec_ref(*handle);
  *handle = 0;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Handle, release)

typedef struct {
  Handle file, dataset, space, memory_type;
  gint rank;
  hsize_t sizes[H5S_MAX_RANK];
  GstCudaMatrixDimensions dimensions;
  GstCudaMatrixStack stack;
  gint frame_axis;
  gchar *lost_source; /* of a virtual dataset: the earliest that is missing, or NULL */
  hsize_t lost_frame; /* the first that needs it */
} State;

/* The names of the datasets of numbers. */
typedef struct {
  GPtrArray *stacks; /* of two axes or more */
  GPtrArray *others;
  GHashTable *seen; /* the addresses of hard links, as GBytes: NeXus gives its data two names */
} Candidates;

typedef struct {
  H5E_auto2_t print;
  void *data;
} Printer;

/* Takes the library, and keeps it from printing errors meanwhile. */
static Printer enter(void) {
  Printer printer = {0};
  G_LOCK(library);
  H5Eget_auto2(H5E_DEFAULT, &printer.print, &printer.data);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  return printer;
}

static void leave(Printer *printer) {
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, printer->print, printer->data);
  G_UNLOCK(library);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Printer, leave)

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *text) {
  if (depth == 0 && entry->desc)
    g_string_assign(text, entry->desc);
  return 0;
}

static gboolean fail_in_library(GstCudaMatrixReader *reader, GError **error) {
  g_autoptr(GString) text = g_string_new("it is damaged");
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, text);
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "libhdf5 says: %.300s", text->str);
}

/* h5py stores bool as an enumeration of int8. */
static gboolean is_bool(hid_t stored) {
  return H5Tget_class(stored) == H5T_ENUM && H5Tget_nmembers(stored) == 2 &&
         H5Tget_member_index(stored, "TRUE") >= 0;
}

static gboolean find_type(hid_t stored, CmType *type) {
  H5T_class_t kind = H5Tget_class(stored);
  if (kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM)
    return FALSE;
  gboolean is_signed = kind == H5T_FLOAT || (H5Tget_sign(stored) == H5T_SGN_2 && !is_bool(stored));
  return gst_cuda_matrix_find_type(kind == H5T_FLOAT, is_signed, (gint64)H5Tget_size(stored), type);
}

static hid_t new_memory_type(hid_t stored, CmType type) {
  if (type != CM_FLOAT16)
    return H5Tget_native_type(stored, H5T_DIR_ASCEND);
  hid_t half = H5Tcopy(H5T_NATIVE_FLOAT); /* older libraries have no name for binary16 */
  H5Tset_fields(half, 15, 10, 5, 0, 10);
  H5Tset_size(half, 2);
  H5Tset_ebias(half, 15);
  return half;
}

/* Links are visited rather than objects, as detectors keep their frames behind external ones. */
static herr_t consider(hid_t root, const char *name, const H5L_info_t *link, void *data) {
  Candidates *candidates = data;
  if (link->type == H5L_TYPE_SOFT ||
      (link->type == H5L_TYPE_HARD &&
       !g_hash_table_add(candidates->seen, g_bytes_new(&link->u, sizeof(haddr_t)))))
    return 0;
  g_auto(Handle) dataset = H5Dopen2(root, name, H5P_DEFAULT);
  if (dataset < 0)
    return 0;
  g_auto(Handle) stored = H5Dget_type(dataset), space = H5Dget_space(dataset);
  hsize_t sizes[H5S_MAX_RANK];
  gint rank = H5Sget_simple_extent_dims(space, sizes, NULL), n_long = 0;
  CmType type;
  if (rank < 1 || !find_type(stored, &type))
    return 0;
  for (gint axis = 0; axis < rank; axis++)
    n_long += sizes[axis] != 1;
  g_ptr_array_add(rank >= 2 && n_long > 0 ? candidates->stacks : candidates->others,
                  g_strconcat("/", name, NULL));
  return 0;
}

/* Those of two axes or more; the rows only where there is nothing else. */
static GPtrArray *list_candidates(hid_t file) {
  g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GHashTable) seen =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, consider, &(Candidates){stacks, others, seen});
  return g_ptr_array_ref(stacks->len > 0 ? stacks : others);
}

static gchar *join_names(const GPtrArray *names) {
  GString *text = g_string_new(names->len ? "" : "none");
  for (guint i = 0; i < MIN(names->len, MAX_LISTED); i++)
    g_string_append_printf(text, "%s%s", i ? ", " : "", (const gchar *)names->pdata[i]);
  if (names->len > MAX_LISTED)
    g_string_append_printf(text, " and %u more", names->len - MAX_LISTED);
  return g_string_free(text, FALSE);
}

/* Opens the dataset and returns its name. */
static gchar *choose_dataset(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  const gchar *name = reader->options.dataset;
  if (name && (state->dataset = H5Dopen2(state->file, name, H5P_DEFAULT)) >= 0)
    return g_strdup(name);
  g_autoptr(GPtrArray) names = list_candidates(state->file);
  if (!name && names->len == 1 &&
      (state->dataset = H5Dopen2(state->file, names->pdata[0], H5P_DEFAULT)) >= 0)
    return g_strdup(names->pdata[0]);
  g_autofree gchar *list = join_names(names);
  if (name)
    gst_cuda_matrix_input_fail(&reader->input, error,
                               "it has no dataset \"%s\"; its arrays of numbers are: %s", name,
                               list);
  else
    gst_cuda_matrix_input_fail(&reader->input, error,
                               "choose one of its arrays of numbers with dataset: %s", list);
  return NULL;
}

static gboolean check_filters(GstCudaMatrixReader *reader, hid_t creation, GError **error) {
  for (gint i = 0; i < H5Pget_nfilters(creation); i++) {
    gchar name[64] = "";
    H5Z_filter_t filter =
        H5Pget_filter2(creation, (guint)i, NULL, NULL, NULL, sizeof name, name, NULL);
    if (g_str_equal(name, "lzf"))
      gst_cuda_matrix_lzf_register();
    if (H5Zfilter_avail(filter) <= 0)
      return GST_CUDA_MATRIX_READER_FAIL(
          reader, error,
          "it needs the HDF5 filter %d (%s); install its plugin, or set HDF5_PLUGIN_PATH", filter,
          name);
  }
  return TRUE;
}

/* Where a chunk spans several frames, a cache of the chunks under one frame spares unpacking each
 * of them again for every frame. 0 where none is needed. */
static gsize chunk_cache_size(const State *state, hid_t creation, CmType type) {
  hsize_t chunk[H5S_MAX_RANK];
  gint frames = state->frame_axis;
  if (frames < 0 || H5Pget_layout(creation) != H5D_CHUNKED ||
      H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != state->rank || chunk[frames] < 2)
    return 0;
  gdouble bytes = cm_type_size(type);
  for (gint axis = 0; axis < state->rank; axis++)
    bytes *= (gdouble)chunk[axis] + (axis == frames ? 0 : (gdouble)state->sizes[axis]);
  return (gsize)MIN(bytes, MAX_CHUNK_CACHE);
}

/* Where libhdf5 looks: at the path, or under its last part beside the file that names it. */
static gboolean source_file_exists(hid_t dataset, const gchar *path) {
  gchar holder[PATH_MAX] = "";
  H5Fget_name(dataset, holder, sizeof holder);
  g_autofree gchar *folder = g_path_get_dirname(holder), *base = g_path_get_basename(path);
  const gchar *relative = g_path_is_absolute(path) ? base : path;
  g_autofree gchar *beside = g_build_filename(folder, relative, NULL);
  return g_file_test(beside, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_EXISTS) ||
         g_file_test(relative, G_FILE_TEST_EXISTS);
}

/* The name of a source of a virtual dataset, if it is missing. */
static gchar *missing_source(hid_t dataset, hid_t creation, gsize index) {
  gchar path[PATH_MAX] = "", name[PATH_MAX] = "";
  H5Pget_virtual_filename(creation, index, path, sizeof path);
  H5Pget_virtual_dsetname(creation, index, name, sizeof name);
  if (strchr(path, '%') || strchr(name, '%')) /* a series, which ends with its last member */
    return NULL;
  if (!g_str_equal(path, "."))
    return g_getenv("HDF5_VDS_PREFIX") || source_file_exists(dataset, path) ? NULL : g_strdup(path);
  g_auto(Handle) file = H5Iget_file_id(dataset), source = H5Dopen2(file, name, H5P_DEFAULT);
  return source < 0 ? g_strdup(name) : NULL;
}

/* libhdf5 gives the fill value for the frames of a missing source, and no error. */
static void find_lost_frames(State *state, hid_t creation) {
  gsize count = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    H5Pget_virtual_count(creation, &count);
  for (gsize i = 0; i < count; i++) {
    g_autofree gchar *source = missing_source(state->dataset, creation, i);
    if (!source)
      continue;
    g_auto(Handle) cells = H5Pget_virtual_vspace(creation, i);
    hsize_t start[H5S_MAX_RANK], end[H5S_MAX_RANK];
    if (H5Sget_select_bounds(cells, start, end) < 0)
      continue;
    hsize_t frame = state->frame_axis < 0 ? 0 : start[state->frame_axis];
    if (!state->lost_source || frame < state->lost_frame) {
      g_free(state->lost_source);
      state->lost_source = g_steal_pointer(&source);
      state->lost_frame = frame;
    }
  }
}

static gboolean tune_dataset(GstCudaMatrixReader *reader, const gchar *name, GError **error) {
  State *state = reader->state;
  g_auto(Handle) creation = H5Dget_create_plist(state->dataset);
  if (!check_filters(reader, creation, error))
    return FALSE;
  if (H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0 &&
      H5Dget_storage_size(state->dataset) == 0 &&
      gst_cuda_matrix_shape_bytes(&reader->shape) > MAX_CHUNK_CACHE && reader->n_frames > 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "nothing was written to its dataset %s",
                                       name);
  find_lost_frames(state, creation);
  gsize cache = chunk_cache_size(state, creation, reader->shape.type);
  if (cache == 0)
    return TRUE;
  g_auto(Handle) access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, CHUNK_SLOTS, cache, 1);
  release(&state->dataset);
  state->dataset = H5Dopen2(state->file, name, access);
  return state->dataset >= 0 || fail_in_library(reader, error);
}

static gboolean begin_dataset(GstCudaMatrixReader *reader, const gchar *name, GError **error) {
  State *state = reader->state;
  g_auto(Handle) stored = H5Dget_type(state->dataset);
  CmType type;
  state->space = H5Dget_space(state->dataset);
  state->rank = H5Sget_simple_extent_dims(state->space, state->sizes, NULL);
  if (state->rank < 1 || !find_type(stored, &type))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its dataset %s is not an array of integers or of floats of up to 64 bits",
        name);
  state->memory_type = new_memory_type(stored, type);
  if (H5Tget_size(state->memory_type) != (gsize)cm_type_size(type))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its dataset %s has padded cells", name);
  for (gint axis = 0; axis < state->rank; axis++)
    state->dimensions.sizes[axis] = (gint64)MIN(state->sizes[axis], G_MAXINT64);
  state->dimensions.type = type;
  state->dimensions.rank = state->rank;
  if (!gst_cuda_matrix_begin_stack(reader, &state->dimensions, &state->stack, error))
    return FALSE;
  state->frame_axis = reader->planes.n_axes ? state->stack.axes[0] : -1;
  return tune_dataset(reader, name, error);
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  if (reader->n_runs > 0)
    return TRUE;
  G_GNUC_UNUSED g_auto(Printer) printer = enter();
  const gchar *path = g_str_equal(reader->input.path, "-") ? "/dev/stdin" : reader->input.path;
  state->file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (state->file < 0)
    return fail_in_library(reader, error);
  g_autofree gchar *name = choose_dataset(reader, error);
  return name && begin_dataset(reader, name, error);
}

static gboolean read_frame(GstCudaMatrixReader *reader, gint64 index, gpointer data,
                           GError **error) {
  const State *state = reader->state;
  if (state->lost_source && (hsize_t)index >= state->lost_frame)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its frames from %" G_GUINT64_FORMAT " on need \"%s\", which is missing",
        (guint64)state->lost_frame, state->lost_source);
  G_GNUC_UNUSED g_auto(Printer) printer = enter();
  hsize_t start[H5S_MAX_RANK], counts[H5S_MAX_RANK];
  gst_cuda_matrix_stack_box(reader, &state->dimensions, &state->stack, index, (gint64 *)start,
                            (gint64 *)counts);
  /* Of the same rank as the file's, or the library maps each cell on its own. */
  g_auto(Handle) frame = H5Screate_simple(state->rank, counts, NULL);
  if (H5Sselect_hyperslab(state->space, H5S_SELECT_SET, start, NULL, counts, NULL) < 0 ||
      H5Dread(state->dataset, state->memory_type, frame, state->space, H5P_DEFAULT, data) < 0)
    return fail_in_library(reader, error);
  return TRUE;
}

static void clear(gpointer data) {
  State *state = data;
  G_GNUC_UNUSED g_auto(Printer) printer = enter();
  release(&state->memory_type);
  release(&state->space);
  release(&state->dataset);
  release(&state->file);
  g_free(state->lost_source);
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_hdf5_format = {
    .name = "HDF5",
    .recognises = recognises,
    .has_signature = TRUE,
    .has_axes = TRUE,
    .has_datasets = TRUE,
#ifdef HAVE_HDF5
    .state_size = sizeof(State),
    .next = next,
    .read = read_frame,
    .clear = clear,
#endif
};

/* NumPy's .npz through libzip: one of the arrays in the archive. */
#include <string.h>

#include "plugin/files/array.h"
#include "plugin/files/formats/choice.h"
#include "plugin/files/formats/inflate.h"
#include "plugin/files/formats/npy.h"

#define EXTENSION ".npy"

enum { NAME_SIZE_AT = 26, NAME_AT = 30, EXTENSION_SIZE = sizeof EXTENSION - 1 };

/* A zip archive whose first member is an array. */
static gboolean recognises(const guint8 *head, gsize size) {
  if (size < NAME_AT || memcmp(head, "PK\3\4", 4) != 0)
    return FALSE;
  gsize end = NAME_AT + GST_READ_UINT16_LE(head + NAME_SIZE_AT);
  return end <= size && memcmp(head + end - EXTENSION_SIZE, EXTENSION, EXTENSION_SIZE) == 0;
}

#ifdef HAVE_ZIP
#include <zip.h>

enum { HEAD = 4096 /* holds the header of any array of numbers */, SKIP_PIECE = 1 << 16 };

typedef struct {
  GstCudaMatrixInput *input;
  gint64 offset;    /* where libzip reads next */
  gint64 last_read; /* where it last began to */
  zip_error_t failure;
  zip_t *archive;
  zip_stat_t member;
  zip_file_t *stream;
  gint64 position; /* in the unpacked member */
} State;

static zip_int64_t on_command(void *user, void *data, zip_uint64_t size, zip_source_cmd_t command) {
  State *state = user;
  gint64 file_size = gst_cuda_matrix_input_size(state->input), count;
  switch (command) {
  case ZIP_SOURCE_READ:
    count = MIN((gint64)size, MAX(file_size - state->offset, 0));
    if (!gst_cuda_matrix_input_read(state->input, state->offset, data, (gsize)count, NULL)) {
      zip_error_set(&state->failure, ZIP_ER_READ, 0);
      return -1;
    }
    state->last_read = state->offset;
    state->offset += count;
    return count;
  case ZIP_SOURCE_SEEK:
    count = zip_source_seek_compute_offset((zip_uint64_t)state->offset, (zip_uint64_t)file_size,
                                           data, size, &state->failure);
    state->offset = MAX(count, 0);
    return MIN(count, 0);
  case ZIP_SOURCE_TELL:
    return state->offset;
  case ZIP_SOURCE_STAT:
    *(zip_stat_t *)data = (zip_stat_t){.valid = ZIP_STAT_SIZE, .size = (zip_uint64_t)file_size};
    return sizeof(zip_stat_t);
  case ZIP_SOURCE_ERROR:
    return zip_error_to_data(&state->failure, data, size);
  case ZIP_SOURCE_SUPPORTS:
    return ZIP_SOURCE_SUPPORTS_SEEKABLE;
  default:
    return 0;
  }
}

static gboolean fail_in_library(GstCudaMatrixReader *reader, zip_error_t *failure, GError **error) {
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is truncated or damaged; libzip says: %s",
                                     zip_error_strerror(failure));
}

static gboolean open_archive(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  state->input = &reader->input;
  zip_source_t *source = zip_source_function_create(on_command, state, &state->failure);
  if (source)
    state->archive = zip_open_from_source(source, ZIP_RDONLY, &state->failure);
  if (!state->archive) {
    zip_source_free(source);
    return fail_in_library(reader, &state->failure, error);
  }
  return zip_get_num_entries(state->archive, 0) <= GST_CUDA_MATRIX_MAX_CANDIDATES ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is past the limit of %d members",
                                     GST_CUDA_MATRIX_MAX_CANDIDATES);
}

static gboolean open_member(GstCudaMatrixReader *reader, zip_uint64_t index, GError **error) {
  State *state = reader->state;
  g_clear_pointer(&state->stream, zip_fclose);
  state->position = 0;
  if (zip_stat_index(state->archive, index, 0, &state->member) == 0)
    state->stream = zip_fopen_index(state->archive, index, 0);
  return state->stream || fail_in_library(reader, zip_get_error(state->archive), error);
}

/* libzip tests the checksum when it is asked for a byte past the end. */
static gboolean read_on(GstCudaMatrixReader *reader, gpointer data, gsize size, GError **error) {
  State *state = reader->state;
  guint8 spare;
  zip_int64_t count = zip_fread(state->stream, data, size), n_more = 0;
  state->position += MAX(count, 0);
  if (count >= 0 && (guint64)state->position == state->member.size)
    n_more = zip_fread(state->stream, &spare, 1);
  if (count < 0 || n_more < 0)
    return fail_in_library(reader, zip_file_get_error(state->stream), error);
  return ((gsize)count == size && n_more == 0) ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                     "its member %.200s has not the size that is stated",
                                     state->member.name);
}

static gboolean fetch(GstCudaMatrixReader *reader, gint64 offset, gpointer data, gsize size,
                      GError **error) {
  State *state = reader->state;
  if (offset < state->position && !open_member(reader, state->member.index, error))
    return FALSE;
  g_autofree guint8 *skipped = offset > state->position ? g_malloc(SKIP_PIECE) : NULL;
  while (state->position < offset) {
    if (!read_on(reader, skipped, (gsize)MIN(offset - state->position, SKIP_PIECE), error))
      return FALSE;
  }
  return read_on(reader, data, size, error);
}

static gboolean read_head(GstCudaMatrixReader *reader, zip_uint64_t index, guint8 head[HEAD],
                          gsize *size, GError **error) {
  const State *state = reader->state;
  if (!open_member(reader, index, error))
    return FALSE;
  *size = MIN(state->member.size, HEAD);
  return read_on(reader, head, *size, error);
}

static gboolean choose_member(GstCudaMatrixReader *reader, GstCudaMatrixArrayLayout *chosen,
                              GError **error) {
  State *state = reader->state;
  g_auto(GstCudaMatrixChoice) choice = {0};
  zip_uint64_t best = 0, count = (zip_uint64_t)zip_get_num_entries(state->archive, 0);
  for (zip_uint64_t index = 0; index < count; index++) {
    const gchar *name = zip_get_name(state->archive, index, 0);
    GstCudaMatrixArrayLayout layout = {0};
    guint8 head[HEAD];
    gsize size;
    if (!name || !g_str_has_suffix(name, EXTENSION))
      continue;
    if (!read_head(reader, index, head, &size, error))
      return FALSE;
    g_autofree gchar *key = g_strndup(name, strlen(name) - EXTENSION_SIZE);
    if (gst_cuda_matrix_npy_parse(reader, head, size, &layout, NULL) &&
        gst_cuda_matrix_choice_offer(&choice, reader, key, layout.rank, layout.sizes)) {
      *chosen = layout;
      best = index;
    }
  }
  return gst_cuda_matrix_choice_finish(&choice, reader, error) && open_member(reader, best, error);
}

static gboolean check_sizes(GstCudaMatrixReader *reader, const GstCudaMatrixArrayLayout *layout,
                            GError **error) {
  const zip_stat_t *member = &((State *)reader->state)->member;
  gboolean is_stored = member->comp_method == ZIP_CM_STORE;
  gdouble bytes = cm_type_size(layout->type);
  for (gint axis = 0; axis < layout->rank; axis++)
    bytes *= (gdouble)layout->sizes[axis];
  if (!is_stored && member->comp_method != ZIP_CM_DEFLATE)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its member %.200s is neither stored nor deflated; save it with numpy.savez",
        member->name);
  if (bytes + (gdouble)layout->offset != (gdouble)member->size ||
      member->comp_size > (guint64)gst_cuda_matrix_input_size(&reader->input) ||
      member->size / (is_stored ? 1 : GST_CUDA_MATRIX_MAX_DEFLATE_RATIO) > member->comp_size)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its member %.200s is truncated, or has not the size that its header states",
        member->name);
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  GstCudaMatrixArrayLayout layout = {0};
  gint64 end;
  guint8 first;
  if (reader->n_runs > 0)
    return TRUE;
  if (!open_archive(reader, error) || !choose_member(reader, &layout, error) ||
      !check_sizes(reader, &layout, error) || !read_on(reader, &first, 1, error))
    return FALSE;
  /* A stored member is read as a .npy file is, from where libzip has just found its first byte. */
  if (state->member.comp_method == ZIP_CM_STORE && state->offset == state->last_read + 1)
    layout.offset += state->last_read;
  else
    layout.fetch = fetch;
  return gst_cuda_matrix_begin_array(reader, &layout, &end, error);
}

static void clear(gpointer data) {
  State *state = data;
  g_clear_pointer(&state->stream, zip_fclose);
  g_clear_pointer(&state->archive, zip_discard);
  zip_error_fini(&state->failure);
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_npz_format = {
    .name = ".npz",
    .recognises = recognises,
    .has_signature = TRUE,
    .has_axes = TRUE,
    .has_datasets = TRUE,
#ifdef HAVE_ZIP
    .state_size = sizeof(State),
    .next = next,
    .clear = clear,
#endif
};

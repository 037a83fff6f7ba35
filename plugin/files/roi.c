#include "plugin/files/roi.h"

#include <string.h>

#include "plugin/files/input.h"
#include "plugin/files/roi_record.h"

#define EXTENSION ".roi"
#define ZIP_MAGIC "PK\3\4"

enum { MOST_BYTES = 64 << 20 /* of all selections in a file, unpacked */ };

typedef struct {
  GstCudaMatrixInput input;
  CmCanvas *canvas;
  GstCudaMatrixRoiFunction take;
  gpointer data;
  GHashTable *names; /* each with the number of later selections that had it too */
} Reading;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixInput, gst_cuda_matrix_input_clear)

/* A name that is taken gets "-1", "-2" and so on, as in the ROI Manager. */
static const gchar *claim_name(Reading *reading, const gchar *wanted) {
  guint *repeats = g_hash_table_lookup(reading->names, wanted);
  gchar *name = g_strdup(wanted);
  while (g_hash_table_contains(reading->names, name)) {
    g_free(name);
    name = g_strdup_printf("%s-%u", wanted, ++*repeats);
  }
  g_hash_table_insert(reading->names, name, g_new0(guint, 1));
  return name;
}

static gboolean take_record(Reading *reading, GstCudaMatrixRoiRecord record, const gchar *member,
                            GError **error) {
  CmStatus status;
  g_autofree gchar *file = g_filename_display_basename(member ? member : reading->input.path);
  if (!gst_cuda_matrix_roi_record_draw(record, reading->canvas, &status))
    return gst_cuda_matrix_input_fail(&reading->input, error, "%s%s%s", member ? file : "",
                                      member ? ": " : "", status.text);
  if (g_str_has_suffix(file, EXTENSION))
    file[strlen(file) - strlen(EXTENSION)] = '\0';
  g_autofree gchar *stored = gst_cuda_matrix_roi_record_name(record);
  return reading->take(claim_name(reading, stored && *stored ? stored : file), reading->canvas,
                       reading->data, error);
}

static gboolean is_too_large(Reading *reading, GError **error) {
  return gst_cuda_matrix_input_fail(
      &reading->input, error, "it is past the limit of %d MiB for ImageJ ROIs", MOST_BYTES >> 20);
}

static gboolean read_single(Reading *reading, GError **error) {
  gint64 size = gst_cuda_matrix_input_size(&reading->input);
  gsize available = 0;
  if (size > MOST_BYTES)
    return is_too_large(reading, error);
  const guint8 *bytes =
      gst_cuda_matrix_input_peek(&reading->input, 0, (gsize)MAX(size, 1), &available, error);
  return bytes &&
         take_record(reading, (GstCudaMatrixRoiRecord){bytes, (gint64)available}, NULL, error);
}

static gboolean begins_with(GstCudaMatrixInput *input, const gchar *magic) {
  gchar head[4];
  return !input->is_pipe && gst_cuda_matrix_input_read(input, 0, head, sizeof head, NULL) &&
         memcmp(head, magic, sizeof head) == 0;
}

#ifdef HAVE_ZIP
#include <zip.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_t, zip_discard)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_file_t, zip_fclose)

/* An archive made on a Mac has a hidden companion for each file. */
static gboolean is_selection(zip_t *archive, zip_int64_t index, zip_stat_t *member) {
  return zip_stat_index(archive, (zip_uint64_t)index, 0, member) == 0 &&
         g_str_has_suffix(member->name, EXTENSION) && !g_str_has_prefix(member->name, "__MACOSX/");
}

static gboolean archive_holds_rois(const gchar *path) {
  g_autoptr(zip_t) archive = zip_open(path, ZIP_RDONLY, NULL);
  zip_stat_t member;
  for (zip_int64_t i = 0; archive && i < zip_get_num_entries(archive, 0); i++) {
    if (is_selection(archive, i, &member))
      return TRUE;
  }
  return FALSE;
}

/* libzip tests the checksum when it is asked for a byte past the end. */
static gboolean read_member(Reading *reading, zip_t *archive, const zip_stat_t *member,
                            GError **error) {
  g_autoptr(zip_file_t) stream = zip_fopen_index(archive, member->index, 0);
  g_autofree guint8 *bytes = g_malloc(member->size + 1);
  gint64 size = (gint64)member->size;
  if (!stream || zip_fread(stream, bytes, member->size) != size ||
      zip_fread(stream, bytes + size, 1) != 0)
    return gst_cuda_matrix_input_fail(&reading->input, error,
                                      "its member %.200s is damaged or encrypted", member->name);
  return take_record(reading, (GstCudaMatrixRoiRecord){bytes, size}, member->name, error);
}

static gboolean read_archive(Reading *reading, GError **error) {
  g_autoptr(zip_t) archive = zip_open(reading->input.path, ZIP_RDONLY, NULL);
  if (!archive)
    return gst_cuda_matrix_input_fail(&reading->input, error, "it is truncated or damaged");
  zip_stat_t member;
  guint64 room = MOST_BYTES;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
    if (!is_selection(archive, i, &member))
      continue;
    if (member.size > room)
      return is_too_large(reading, error);
    room -= member.size;
    if (!read_member(reading, archive, &member, error))
      return FALSE;
  }
  return g_hash_table_size(reading->names) > 0 ||
         gst_cuda_matrix_input_fail(&reading->input, error, "it holds no ImageJ ROI (*.roi)");
}

#else

static gboolean archive_holds_rois(const gchar *path) {
  return FALSE;
}

static gboolean read_archive(Reading *reading, GError **error) {
  return gst_cuda_matrix_input_fail(&reading->input, error,
                                    "this build has no libzip; unpack the ImageJ ROIs");
}

#endif

gboolean gst_cuda_matrix_holds_rois(const gchar *path) {
  g_auto(GstCudaMatrixInput) input = {.fd = -1};
  return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
         gst_cuda_matrix_input_open(&input, path, -1, NULL) &&
         (begins_with(&input, GST_CUDA_MATRIX_ROI_MAGIC) ||
          (begins_with(&input, ZIP_MAGIC) && archive_holds_rois(path)));
}

gboolean gst_cuda_matrix_read_rois(const gchar *path, CmCanvas *canvas,
                                   GstCudaMatrixRoiFunction take, gpointer data, GError **error) {
  g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  Reading reading = {.canvas = canvas, .take = take, .data = data, .names = names};
  GstCudaMatrixInput *input = &reading.input;
  gboolean done =
      gst_cuda_matrix_input_open(input, path, -1, error) &&
      (!input->is_pipe || gst_cuda_matrix_input_fail(input, error, "it is not a regular file")) &&
      (begins_with(input, ZIP_MAGIC) ? read_archive : read_single)(&reading, error);
  gst_cuda_matrix_input_clear(input);
  return done;
}

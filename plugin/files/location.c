#include "plugin/files/location.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "plugin/common/error.h"
#include "plugin/files/formats/foreign.h"
#include "plugin/files/formats/formats.h"
#include "plugin/files/input.h"
#include "plugin/files/watch.h"

/* Which files of a folder are its frames: those of the highest rank that it has. */
typedef enum { RANK_UNKNOWN, RANK_TEXT, RANK_FOREIGN, RANK_READ, RANK_HEADERLESS } Rank;

typedef struct {
  Rank rank;
  const gchar *name; /* of the format, or else the extension */
} Kind;

static gboolean exists(const gchar *path) {
  struct stat status;
  return g_str_equal(path, "-") || lstat(path, &status) == 0;
}

/* The first "::" that follows a name that exists, or else the last. */
static const gchar *find_separator(const gchar *name) {
  const gchar *last = NULL;
  for (const gchar *at = strstr(name, "::"); at; at = strstr(at + 1, "::")) {
    g_autofree gchar *before = g_strndup(name, (gsize)(at - name));
    if (exists(before))
      return at;
    last = at;
  }
  return last;
}

void gst_cuda_matrix_location_init(GstCudaMatrixLocation *location, const gchar *name) {
  const gchar *separator = exists(name) ? NULL : find_separator(name);
  *location = (GstCudaMatrixLocation){
      .name = separator ? g_strndup(name, (gsize)(separator - name)) : g_strdup(name),
      .dataset = separator && separator[2] ? g_strdup(separator + 2) : NULL,
      .paths = g_ptr_array_new(),
      .text = g_string_chunk_new(4096)};
  location->is_many = exists(location->name) ? g_file_test(location->name, G_FILE_TEST_IS_DIR)
                                             : strpbrk(location->name, "*?[") != NULL;
  if (!location->is_many)
    g_ptr_array_add(location->paths, location->name);
}

void gst_cuda_matrix_location_clear(GstCudaMatrixLocation *location) {
  g_free(location->name);
  g_free(location->dataset);
  g_free(location->kind);
  g_ptr_array_unref(location->paths);
  g_string_chunk_free(location->text);
  g_clear_pointer(&location->known, g_hash_table_unref);
}

static gsize count_digits(const gchar *text) {
  gsize count = 0;
  while (text[count] >= '0' && text[count] <= '9')
    count++;
  return count;
}

/* Runs of digits are compared as numbers. strverscmp() would put 010 before 09. */
static gint compare_naturally(gconstpointer first, gconstpointer second) {
  const gchar *a = *(gchar *const *)first, *b = *(gchar *const *)second;
  for (;;) {
    gsize a_digits = count_digits(a), b_digits = count_digits(b);
    for (; b_digits > 0 && a_digits > b_digits && *a == '0'; a_digits--)
      a++;
    for (; a_digits > 0 && b_digits > a_digits && *b == '0'; b_digits--)
      b++;
    if (a_digits > 0 && b_digits > 0 && a_digits != b_digits)
      return a_digits < b_digits ? -1 : 1;
    for (gsize length = MAX(a_digits, 1); length > 0; length--, a++, b++) {
      if (*a != *b)
        return (guchar)*a - (guchar)*b;
    }
    if (!a[-1])
      return strcmp(*(gchar *const *)first, *(gchar *const *)second);
  }
}

/* A link that leads nowhere counts, so that it is reported as a missing file. */
static gboolean is_file(const struct dirent *entry, const gchar *path) {
  struct stat status;
  if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
    return entry->d_type == DT_REG;
  return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

/* `prefix` is empty or ends in a slash. */
static gboolean add_matches(const gchar *prefix, const gchar *pattern, GPtrArray *paths,
                            GError **error) {
  DIR *folder = opendir(*prefix ? prefix : ".");
  if (!folder && errno == ENOENT) {
    g_autofree gchar *name = g_filename_display_name(prefix);
    return GST_CUDA_MATRIX_FAIL(error, RESOURCE, NOT_FOUND,
                                "Cannot read \"%s\": No such file or directory. Check the path",
                                name);
  }
  if (!folder)
    return gst_cuda_matrix_input_fail(&(GstCudaMatrixInput){.path = (gchar *)prefix}, error, "%s",
                                      g_strerror(errno));
  for (const struct dirent *entry; (entry = readdir(folder));) {
    if (fnmatch(pattern, entry->d_name, FNM_PERIOD) != 0)
      continue;
    g_autofree gchar *path = g_strconcat(prefix, entry->d_name, NULL);
    if (is_file(entry, path))
      g_ptr_array_add(paths, g_steal_pointer(&path));
  }
  closedir(folder);
  return TRUE;
}

/* A folder that exists is taken as it is named, whatever characters that name has. */
static gboolean expand(const gchar *name, GPtrArray *paths, GError **error) {
  const gchar *slash = strrchr(name, '/'), *pattern = slash ? slash + 1 : name;
  g_autofree gchar *prefix = g_strndup(name, (gsize)(pattern - name));
  if (!slash || exists(prefix) || !strpbrk(prefix, "*?["))
    return add_matches(prefix, pattern, paths, error);
  glob_t folders = {0};
  gboolean ok = TRUE;
  glob(prefix, GLOB_NOSORT, NULL, &folders);
  for (gsize i = 0; ok && i < folders.gl_pathc; i++)
    ok = add_matches(folders.gl_pathv[i], *pattern ? pattern : "*", paths, error);
  globfree(&folders);
  return ok;
}

/* With its dot. A number is no extension. */
static const gchar *extension_of(const gchar *path) {
  const gchar *dot = strrchr(strrchr(path, '/'), '.');
  return dot && dot[1 + count_digits(dot + 1)] ? dot : "files without an extension";
}

static Kind kind_of(const gchar *path, gboolean headerless) {
  const gchar *name = gst_cuda_matrix_format_name_of_extension(path);
  if (!name)
    return (Kind){headerless ? RANK_HEADERLESS : RANK_UNKNOWN, extension_of(path)};
  if (!gst_cuda_matrix_format_of_extension(path))
    return (Kind){RANK_FOREIGN, name};
  return (Kind){gst_cuda_matrix_has_extension(path, "csv tsv txt") ? RANK_TEXT : RANK_READ, name};
}

/* Leaves out the notes, previews and settings that lie among a folder's frames. */
static gboolean keep_frames(GstCudaMatrixLocation *location,
                            const GstCudaMatrixReadOptions *options, GPtrArray *paths,
                            GError **error) {
  g_autofree Kind *kinds = g_new(Kind, paths->len);
  Rank highest = options->follow ? RANK_TEXT : RANK_UNKNOWN; /* not a file on its way in */
  for (guint i = 0; i < paths->len; i++) {
    gboolean as_before =
        i > 0 && g_str_equal(extension_of(paths->pdata[i]), extension_of(paths->pdata[i - 1]));
    kinds[i] = as_before ? kinds[i - 1] : kind_of(paths->pdata[i], options->has_type);
    highest = MAX(highest, kinds[i].rank);
  }
  for (guint i = paths->len; i-- > 0;) {
    const gchar *kind = kinds[i].name;
    if (kinds[i].rank < highest)
      g_ptr_array_remove_index_fast(paths, i);
    else if (!location->kind)
      location->kind = g_strdup(kind);
    else if (!g_str_equal(kind, location->kind))
      return gst_cuda_matrix_input_refuse(
          &(GstCudaMatrixInput){.path = location->name}, error,
          "the folder holds both %s and %s; choose with a glob, such as '*.tif'", location->kind,
          kind);
  }
  return TRUE;
}

static gboolean list_folder(GstCudaMatrixLocation *location,
                            const GstCudaMatrixReadOptions *options, GPtrArray *paths,
                            GError **error) {
  g_autofree gchar *prefix = g_build_filename(location->name, "/", NULL);
  g_autofree gchar *base = g_path_get_basename(location->name);
  const GstCudaMatrixForeignFormat *foreign = gst_cuda_matrix_foreign_by_extension(base);
  if (foreign)
    return gst_cuda_matrix_input_fail(&(GstCudaMatrixInput){.path = location->name}, error,
                                      "%s files are not read: %s", foreign->name, foreign->advice);
  return add_matches(prefix, "*", paths, error) && keep_frames(location, options, paths, error);
}

/* An Eiger's NAME_data_000001.h5 sorts before the NAME_master.h5 that gives its frames and mask. */
static void leave_parts_to_masters(GPtrArray *paths) {
  g_autoptr(GHashTable) masters = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < paths->len; i++) {
    if (g_str_has_suffix(paths->pdata[i], "_master.h5"))
      g_hash_table_add(masters, paths->pdata[i]);
  }
  for (guint i = paths->len; g_hash_table_size(masters) > 0 && i-- > 0;) {
    const gchar *path = paths->pdata[i], *end = g_strrstr(path, "_data_");
    g_autofree gchar *master =
        end ? g_strdup_printf("%.*s_master.h5", (gint)(end - path), path) : NULL;
    if (master && !g_hash_table_contains(masters, path) && g_hash_table_contains(masters, master))
      g_ptr_array_remove_index_fast(paths, i);
  }
}

static void add_new(GstCudaMatrixLocation *location, GPtrArray *paths) {
  for (guint i = paths->len; location->known && i-- > 0;) {
    if (g_hash_table_contains(location->known, paths->pdata[i]))
      g_ptr_array_remove_index_fast(paths, i);
  }
  g_ptr_array_sort(paths, compare_naturally);
  for (guint i = 0; i < paths->len; i++) {
    gchar *path = g_string_chunk_insert(location->text, paths->pdata[i]);
    g_ptr_array_add(location->paths, path);
    gst_cuda_matrix_note_input(path);
    if (location->known)
      g_hash_table_add(location->known, path);
  }
}

gboolean gst_cuda_matrix_location_list(GstCudaMatrixLocation *location,
                                       const GstCudaMatrixReadOptions *options, GError **error) {
  if (!location->is_many)
    return TRUE;
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  gboolean is_folder = g_file_test(location->name, G_FILE_TEST_IS_DIR);
  if (is_folder ? !list_folder(location, options, paths, error)
                : !expand(location->name, paths, error))
    return FALSE;
  if (options->follow && !location->known)
    location->known = g_hash_table_new(g_str_hash, g_str_equal);
  leave_parts_to_masters(paths);
  add_new(location, paths);
  if (location->paths->len > 0 || options->follow)
    return TRUE;
  g_autofree gchar *name = g_filename_display_name(location->name);
  g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
              "Cannot read \"%s\": %s. Check the name. To have matrixfilesrc wait for files, "
              "set follow=true",
              name, is_folder ? "the folder holds no files" : "No such file, and none matches it");
  return FALSE;
}

#include "plugin/files/hdf5/links.h"

#include <stdlib.h>
#include <string.h>

#include "plugin/files/activity.h"
#include "plugin/files/hdf5/superblock.h"

enum {
  MOST_LINKS = 32, /* soft and external ones, on the way to one object */
  /* libhdf5 rereads what a SWMR writer is changing, and doubles its pause from 1 ns each time. */
  READ_ATTEMPTS = 27,
};

/* Our own recordings are whole at every moment. */
static gboolean is_readable_while_written(hid_t root, const GstCudaMatrixSuperblock *superblock) {
  return superblock->is_swmr || H5Aexists(root, "cudamatrix_layout") > 0;
}

static H5Handle open_root(GstCudaMatrixReader *reader, const gchar *path,
                          const GstCudaMatrixSuperblock *superblock, GError **error) {
  g_auto(H5Handle) access = H5Pcreate(H5P_FILE_ACCESS);
  if (superblock->is_swmr)
    H5Pset_metadata_read_attempts(access, READ_ATTEMPTS);
  if (reader->options.follow) /* our lock would fail a writer that opens the file again */
    H5Pset_file_locking(access, FALSE, TRUE);
  g_auto(H5Handle) file =
      H5Fopen(path, H5F_ACC_RDONLY | (superblock->is_swmr ? H5F_ACC_SWMR_READ : 0), access);
  H5Handle root = file < 0 ? file : H5Gopen2(file, "/", H5P_DEFAULT);
  if (root < 0)
    gst_cuda_matrix_h5_fail(reader, path, error);
  return root;
}

H5Handle gst_cuda_matrix_h5_open_file(GstCudaMatrixReader *reader, const gchar *path,
                                      GError **error) {
  GstCudaMatrixInput input;
  GstCudaMatrixSuperblock superblock = {0};
  gboolean is_input = path == reader->input.path, is_busy = is_input && reader->is_unsettled;
  if (gst_cuda_matrix_input_open(&input, path, -1, NULL)) {
    gst_cuda_matrix_h5_find_superblock(&input, &superblock);
    if (reader->options.follow && !is_input)
      is_busy = gst_cuda_matrix_file_activity(&(GstCudaMatrixSighting){0}, input.fd) ==
                GST_CUDA_MATRIX_FILE_BUSY;
  }
  gst_cuda_matrix_input_clear(&input);
  reader->is_unsettled |= is_busy;
  reader->may_come = is_busy;
  if (superblock.is_cut) {
    gst_cuda_matrix_input_fail(&reader->input, error, "\"%s\" is truncated", path);
    return -1;
  }
  g_auto(H5Handle) root =
      open_root(reader, g_str_equal(path, "-") ? "/dev/stdin" : path, &superblock, error);
  if (root > 0 && is_busy && !is_readable_while_written(root, &superblock)) {
    gst_cuda_matrix_input_fail(&reader->input, error, "\"%s\" is still being written", path);
    return -1;
  }
  reader->may_come &= root < 0;
  return gst_cuda_matrix_h5_steal(&root);
}

static gchar *find_in(const gchar *folder, const gchar *name) {
  g_autofree gchar *path = g_build_filename(folder, name, NULL);
  return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

static gchar *find_by_variable(const gchar *variable, const gchar *origin, const gchar *name) {
  g_auto(GStrv) folders = g_strsplit(g_getenv(variable) ? g_getenv(variable) : "", ":", -1);
  gchar *path = NULL;
  for (GStrv each = folders; *each && !path; each++) {
    g_autoptr(GString) folder = g_string_new(*each);
    g_string_replace(folder, "${ORIGIN}", origin, 1);
    path = find_in(folder->str, name);
  }
  return path;
}

gchar *gst_cuda_matrix_h5_locate(const gchar *holder, const gchar *name, const gchar *variable) {
  gchar *path = g_path_is_absolute(name) ? find_in("/", name) : NULL;
  if (path)
    return path;
  if (g_path_is_absolute(name)) /* the run has been moved */
    name = strrchr(name, '/') + 1;
  g_autofree gchar *folder = g_path_get_dirname(holder);
  if ((path = find_by_variable(variable, folder, name)) || (path = find_in(folder, name)))
    return path;
  g_autofree gchar *real = realpath(holder, NULL);
  g_autofree gchar *real_folder = g_path_get_dirname(real ? real : holder);
  return (path = find_in(real_folder, name)) ? path : find_in(".", name);
}

gboolean gst_cuda_matrix_h5_fail_to_find(GstCudaMatrixReader *reader, const gchar *name,
                                         GError **error) {
  reader->may_come = TRUE;
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it needs \"%s\", which is missing", name);
}

/* Where a soft or external link leads. */
typedef struct {
  gchar *value;
  const gchar *file; /* NULL within the same file */
  const gchar *path;
} Target;

static Target read_target(hid_t group, const gchar *name, const H5L_info_t *link) {
  Target target = {.value = g_malloc0(link->u.val_size + 1), .path = ""};
  if (H5Lget_val(group, name, target.value, link->u.val_size, H5P_DEFAULT) < 0)
    return target;
  if (link->type == H5L_TYPE_EXTERNAL)
    H5Lunpack_elink_val(target.value, link->u.val_size, NULL, &target.file, &target.path);
  else
    target.path = target.value;
  return target;
}

static gchar *locate_target(hid_t group, const Target *target) {
  g_autofree gchar *holder = gst_cuda_matrix_h5_file_name(group);
  return gst_cuda_matrix_h5_locate(holder, target->file, "HDF5_EXT_PREFIX");
}

static H5Handle open_path(GstCudaMatrixReader *reader, hid_t group, const gchar *path,
                          gint *n_links, GError **error);

static H5Handle open_target(GstCudaMatrixReader *reader, hid_t group, const Target *target,
                            gint *n_links, GError **error) {
  g_autofree gchar *file = target->file ? locate_target(group, target) : NULL;
  if (target->file && !file) {
    gst_cuda_matrix_h5_fail_to_find(reader, target->file, error);
    return -1;
  }
  g_auto(H5Handle) root = file ? gst_cuda_matrix_h5_open_file(reader, file, error) : 0;
  H5Handle object =
      root < 0 ? -1 : open_path(reader, file ? root : group, target->path, n_links, error);
  if (object != 0)
    return object;
  g_autofree gchar *name = g_strjoin("", file ? file : "", file ? "::" : "", target->path, NULL);
  gst_cuda_matrix_h5_fail_to_find(reader, name, error);
  return -1;
}

static H5Handle open_link(GstCudaMatrixReader *reader, hid_t group, const gchar *name,
                          gint *n_links, GError **error) {
  H5L_info_t link;
  if (H5Iget_type(group) != H5I_GROUP || H5Lexists(group, name, H5P_DEFAULT) == 0)
    return 0;
  H5Handle object = H5Lget_info(group, name, &link, H5P_DEFAULT) < 0 ? -1 : 0;
  if (object == 0 && link.type == H5L_TYPE_HARD)
    object = H5Oopen(group, name, H5P_DEFAULT);
  if (object < 0)
    gst_cuda_matrix_h5_fail(reader, NULL, error);
  if (object != 0)
    return object;
  if (++*n_links > MOST_LINKS) {
    gst_cuda_matrix_input_fail(&reader->input, error,
                               "its link \"%s\" is part of a cycle, or of more than %d in a row",
                               name, MOST_LINKS);
    return -1;
  }
  Target target = read_target(group, name, &link);
  object = open_target(reader, group, &target, n_links, error);
  g_free(target.value);
  return object;
}

static H5Handle open_path(GstCudaMatrixReader *reader, hid_t group, const gchar *path,
                          gint *n_links, GError **error) {
  g_auto(GStrv) names = g_strsplit(path, "/", -1);
  H5Handle object =
      *path == '/' ? H5Gopen2(group, "/", H5P_DEFAULT) : gst_cuda_matrix_h5_ref(group);
  object = MAX(object, 0);
  for (GStrv name = names; *name && object > 0; name++) {
    if (!**name || g_str_equal(*name, "."))
      continue;
    g_auto(H5Handle) parent = object;
    object = open_link(reader, parent, *name, n_links, error);
  }
  return object;
}

H5Handle gst_cuda_matrix_h5_open(GstCudaMatrixReader *reader, hid_t group, const gchar *path,
                                 GError **error) {
  gint n_links = 0;
  return group > 0 ? open_path(reader, group, path, &n_links, error) : 0;
}

gboolean gst_cuda_matrix_h5_add_linked_part(GstCudaMatrixReader *reader, hid_t group,
                                            const gchar *name, GError **error) {
  H5L_info_t link;
  if (H5Lget_info(group, name, &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_EXTERNAL)
    return TRUE;
  Target target = read_target(group, name, &link);
  g_autofree gchar *file = target.file ? locate_target(group, &target) : NULL;
  g_free(target.value);
  return !file || gst_cuda_matrix_add_part(reader, file, error);
}

typedef struct {
  GPtrArray *names;
  gboolean soft;
} Children;

static herr_t add_child(hid_t group, const char *name, const H5L_info_t *link, void *data) {
  Children *children = data;
  if (children->soft || link->type != H5L_TYPE_SOFT)
    g_ptr_array_add(children->names, g_strdup(name));
  return 0;
}

GPtrArray *gst_cuda_matrix_h5_children(hid_t group, gboolean soft) {
  Children children = {g_ptr_array_new_with_free_func(g_free), soft};
  H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_child, &children);
  return children.names;
}

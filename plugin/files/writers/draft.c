#include "plugin/files/writers/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, NEW_MODE = 0666 };

static void close_fd(gint *fd) {
  if (*fd >= 0)
    close(*fd);
  *fd = -1;
}

/* Unlike realpath(), follows a link to a file that does not exist yet. The result is absolute, so
 * that the program may change its folder. */
static gchar *follow_links(const gchar *path) {
  g_autofree gchar *here = g_get_current_dir();
  gchar *name = g_build_filename(g_path_is_absolute(path) ? "" : here, path, NULL);
  for (gint i = 0; i < MAX_LINKS; i++) {
    g_autofree gchar *target = g_file_read_link(name, NULL);
    if (!target)
      break;
    g_autofree gchar *folder = g_path_get_dirname(name);
    g_free(name);
    name = g_build_filename(g_path_is_absolute(target) ? "" : folder, target, NULL);
  }
  return name;
}

/* Not flock(), with which libhdf5 would refuse to read the file. The lock belongs to the open file,
 * so it holds within a process too, and ends with a kill. Its byte lies beyond all data, since SMB
 * keeps readers from locked bytes. A file system without locks is written without one. */
static gboolean lock(gint fd) {
  struct flock byte = {.l_type = F_WRLCK, .l_start = G_MAXINT64 - 1, .l_len = 1};
  return fcntl(fd, F_OFD_SETLK, &byte) == 0 || (errno != EAGAIN && errno != EACCES);
}

static gboolean has_name(gint fd, const gchar *path) {
  struct stat held, named;
  return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

gint gst_cuda_matrix_draft_init(GstCudaMatrixDraft *draft, const gchar *path, gboolean append) {
  *draft = (GstCudaMatrixDraft){.path = follow_links(path), .fd = -1, .old_fd = -1};
  gint fd = open(draft->path, O_CLOEXEC | (append ? O_RDWR | O_APPEND : O_WRONLY));
  if (fd < 0)
    return errno == ENOENT ? 0 : errno;
  *(append ? &draft->fd : &draft->old_fd) = fd;
  /* Another writer may have replaced the file between these steps, and let go of the old one. */
  if (!lock(fd) || !has_name(fd, draft->path))
    return GST_CUDA_MATRIX_DRAFT_BUSY;
  draft->watch = gst_cuda_matrix_watch_new(fd);
  return gst_cuda_matrix_watch_is_input(draft->watch) ? GST_CUDA_MATRIX_DRAFT_IS_INPUT : 0;
}

static gchar *new_hidden_name(const GstCudaMatrixDraft *draft) {
  g_autofree gchar *folder = g_path_get_dirname(draft->path), *unique = g_uuid_string_random();
  return g_strdup_printf("%s/.cudamatrix-%s", folder, unique);
}

/* As far as the user and the file system allow. */
static void inherit_permissions(const GstCudaMatrixDraft *draft) {
  struct stat old;
  if (draft->old_fd < 0 || fstat(draft->old_fd, &old) != 0)
    return;
  if (fchown(draft->fd, old.st_uid, old.st_gid) != 0 && fchown(draft->fd, -1, old.st_gid) != 0)
    old.st_mode &= ~(mode_t)S_IRWXG | (old.st_mode & S_IRWXO) << 3; /* another group's rights */
  fchmod(draft->fd, old.st_mode & ACCESSPERMS);
}

gint gst_cuda_matrix_draft_create(GstCudaMatrixDraft *draft) {
  if (draft->fd >= 0)
    return 0;
  g_autofree gchar *folder = g_path_get_dirname(draft->path);
  draft->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, NEW_MODE);
  if (draft->fd < 0 && errno == EOPNOTSUPP) { /* NFS, SMB and FAT, among others */
    draft->hidden = new_hidden_name(draft);
    draft->fd = open(draft->hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, NEW_MODE);
  }
  if (draft->fd < 0)
    return errno;
  lock(draft->fd);
  inherit_permissions(draft);
  return 0;
}

static void discard(GstCudaMatrixDraft *draft) {
  close_fd(&draft->fd);
  if (draft->hidden)
    unlink(draft->hidden);
  g_clear_pointer(&draft->hidden, g_free);
}

gint gst_cuda_matrix_draft_probe(GstCudaMatrixDraft *draft) {
  if (draft->fd >= 0)
    return 0;
  gint failure = gst_cuda_matrix_draft_create(draft);
  discard(draft);
  return failure;
}

static gboolean link_as(const GstCudaMatrixDraft *draft, const gchar *name) {
  g_autofree gchar *open_file = g_strdup_printf("/proc/self/fd/%d", draft->fd);
  return linkat(AT_FDCWD, open_file, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Never takes the name from a file that has appeared since the start, which is another writer's. */
static gboolean take_name(GstCudaMatrixDraft *draft) {
  if (draft->old_fd >= 0 && !has_name(draft->old_fd, draft->path))
    close_fd(&draft->old_fd);
  if (draft->old_fd < 0) {
    if (!draft->hidden)
      return link_as(draft, draft->path);
    draft->old_fd = open(draft->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_MODE);
    if (draft->old_fd < 0)
      return FALSE;
    lock(draft->old_fd);
  } else if (!draft->hidden) {
    draft->hidden = new_hidden_name(draft);
    if (!link_as(draft, draft->hidden))
      return FALSE;
  }
  return rename(draft->hidden, draft->path) == 0;
}

gint gst_cuda_matrix_draft_publish(GstCudaMatrixDraft *draft) {
  if (draft->published)
    return 0;
  if (draft->watch && gst_cuda_matrix_watch_is_input(draft->watch))
    return GST_CUDA_MATRIX_DRAFT_IS_INPUT;
  gint failure = gst_cuda_matrix_draft_create(draft);
  if (failure)
    return failure;
  if (!has_name(draft->fd, draft->path) && !take_name(draft))
    return errno == EEXIST ? GST_CUDA_MATRIX_DRAFT_BUSY : errno;
  draft->published = TRUE;
  g_clear_pointer(&draft->hidden, g_free);
  g_clear_pointer(&draft->watch, gst_cuda_matrix_watch_free);
  close_fd(&draft->old_fd);
  return 0;
}

void gst_cuda_matrix_draft_clear(GstCudaMatrixDraft *draft) {
  g_clear_pointer(&draft->watch, gst_cuda_matrix_watch_free);
  discard(draft);
  close_fd(&draft->old_fd);
  g_clear_pointer(&draft->path, g_free);
}

#include "plugin/files/watch.h"

#include <fcntl.h>
#include <sys/stat.h>

struct GstCudaMatrixWatch {
  gint fd;
  struct stat file;
  gboolean noted; /* under the lock */
};

static GMutex lock;
static GSList *watches;

static gboolean is_watched(const GstCudaMatrixWatch *watch, const struct stat *file) {
  return file->st_dev == watch->file.st_dev && file->st_ino == watch->file.st_ino;
}

GstCudaMatrixWatch *gst_cuda_matrix_watch_new(gint fd) {
  GstCudaMatrixWatch *watch = g_new0(GstCudaMatrixWatch, 1);
  watch->fd = fd;
  fstat(fd, &watch->file);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  watches = g_slist_prepend(watches, watch);
  return watch;
}

void gst_cuda_matrix_watch_free(GstCudaMatrixWatch *watch) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  watches = g_slist_remove(watches, watch);
  g_free(watch);
}

static gboolean is_open_for_reading(const GstCudaMatrixWatch *watch) {
  g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
  for (const gchar *name; descriptors && (name = g_dir_read_name(descriptors));) {
    gint fd = (gint)g_ascii_strtoll(name, NULL, 10);
    struct stat file;
    if (fd != watch->fd && fstat(fd, &file) == 0 && is_watched(watch, &file) &&
        (fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY)
      return TRUE;
  }
  return FALSE;
}

gboolean gst_cuda_matrix_watch_is_input(GstCudaMatrixWatch *watch) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  return watch->noted || is_open_for_reading(watch);
}

void gst_cuda_matrix_note_input(const gchar *path) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  struct stat file;
  if (!watches || stat(path, &file) != 0)
    return;
  for (GSList *item = watches; item; item = item->next) {
    GstCudaMatrixWatch *watch = item->data;
    watch->noted |= is_watched(watch, &file);
  }
}

#include "plugin/files/writers/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/common/error.h"
#include "plugin/files/writers/draft.h"

enum { FIFO_RETRY_MS = 20 };

struct GstCudaMatrixDestination {
  gchar *path;
  GstCudaMatrixDraft draft; /* of a regular file; its `path` is NULL for anything else */
  gint fd;                  /* of anything else; -1 while a FIFO has no reader */
  gint read_fd;             /* of an inherited file that is added to, or -1 */
  gint interrupt_fd;
  gsize sent; /* of the write that was interrupted */
};

static gboolean is_file(const GstCudaMatrixDestination *self) {
  return self->draft.path != NULL;
}

static gint fd_of(const GstCudaMatrixDestination *self) {
  return is_file(self) ? self->draft.fd : self->fd;
}

/* `failure` is 0, an errno or one of a draft's. */
static gboolean report(const GstCudaMatrixDestination *self, gint failure, const gchar *context,
                       GError **error) {
  if (!failure)
    return TRUE;
  const gchar *cause;
  gint code = fd_of(self) < 0 ? GST_RESOURCE_ERROR_OPEN_WRITE : GST_RESOURCE_ERROR_WRITE;
  switch (failure) {
  case ECANCELED:
    g_set_error_literal(error, GST_CUDA_MATRIX_DESTINATION_INTERRUPTED, "Writing was interrupted");
    return FALSE;
  case GST_CUDA_MATRIX_DRAFT_BUSY:
    cause = "another writer is using that file. Give this one another name";
    code = GST_RESOURCE_ERROR_BUSY;
    break;
  case GST_CUDA_MATRIX_DRAFT_IS_INPUT:
    cause = "this program reads that file, which would be lost. Give the output another name";
    code = GST_RESOURCE_ERROR_SETTINGS;
    break;
  case EISDIR:
    cause = "Is a directory. Add the name of a file in it";
    break;
  case ENOENT:
    cause = "No such file or directory. Make the folder first";
    break;
  case ESPIPE:
    cause = "this format needs a file, not a pipe or the standard output";
    break;
  case ENOSPC:
  case EDQUOT:
  case EFBIG:
    code = GST_RESOURCE_ERROR_NO_SPACE_LEFT;
    G_GNUC_FALLTHROUGH;
  default:
    cause = g_strerror(failure);
  }
  g_set_error(error, GST_RESOURCE_ERROR, code, "Cannot write \"%s\": %s%s", self->path, context,
              cause);
  return FALSE;
}

static gboolean succeed(const GstCudaMatrixDestination *self, gint failure, GError **error) {
  return report(self, failure, "", error);
}

/* The descriptor that a name stands for, or -1. */
static gint inherited_fd(const gchar *path) {
  guint64 fd;
  if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
    return STDOUT_FILENO;
  if (g_str_equal(path, "/dev/stderr"))
    return STDERR_FILENO;
  if ((g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/")) &&
      g_ascii_string_to_unsigned(strrchr(path, '/') + 1, 10, 0, G_MAXINT, &fd, NULL))
    return (gint)fd;
  return -1;
}

static gint open_special(const gchar *path) {
  return open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* A copy shares the shell's position in a file. A pipe is opened afresh, since O_NONBLOCK on a copy
 * would reach its other writers. */
static gint share(GstCudaMatrixDestination *self, gint fd, gboolean append) {
  g_autofree gchar *name = g_strdup_printf("/proc/self/fd/%d", fd);
  struct stat status;
  if (fstat(fd, &status) != 0)
    return errno;
  if (S_ISREG(status.st_mode) && append)
    self->read_fd = open(name, O_RDONLY | O_CLOEXEC);
  if (S_ISFIFO(status.st_mode))
    self->fd = open_special(name);
  if (self->fd < 0)
    self->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  return self->fd < 0 ? errno : 0;
}

static gboolean open_any(GstCudaMatrixDestination *self, GstCudaMatrixDestinationMode mode,
                         GError **error) {
  gboolean seeks = mode == GST_CUDA_MATRIX_DESTINATION_SEEKS;
  gboolean append = mode == GST_CUDA_MATRIX_DESTINATION_APPEND;
  struct stat status;
  if (seeks && g_str_equal(self->path, "-"))
    return succeed(self, ESPIPE, error);
  if (!seeks && inherited_fd(self->path) >= 0)
    return succeed(self, share(self, inherited_fd(self->path), append), error);
  if (stat(self->path, &status) != 0 || S_ISREG(status.st_mode)) {
    return succeed(self, gst_cuda_matrix_draft_init(&self->draft, self->path, append), error) &&
           report(self, gst_cuda_matrix_draft_probe(&self->draft),
                  "no file can be made in its folder: ", error);
  }
  if (seeks && S_ISFIFO(status.st_mode))
    return succeed(self, ESPIPE, error);
  self->fd = open_special(self->path);
  if (self->fd < 0)
    return (errno == ENXIO && S_ISFIFO(status.st_mode)) || succeed(self, errno, error);
  return !seeks || lseek(self->fd, 0, SEEK_CUR) >= 0 || succeed(self, errno, error);
}

GstCudaMatrixDestination *gst_cuda_matrix_destination_open(const gchar *path,
                                                           GstCudaMatrixDestinationMode mode,
                                                           GError **error) {
  if (!path || !*path) {
    (void)GST_CUDA_MATRIX_FAIL(error, RESOURCE, NOT_FOUND, "No file to write: set location");
    return NULL;
  }
  GstCudaMatrixDestination *self = g_new(GstCudaMatrixDestination, 1);
  *self = (GstCudaMatrixDestination){.path = g_strdup(path),
                                     .fd = -1,
                                     .read_fd = -1,
                                     .interrupt_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  if (self->interrupt_fd < 0 ? succeed(self, errno, error) : open_any(self, mode, error)) {
    GST_DEBUG("\"%s\" is %s", path,
              !is_file(self)            ? "a pipe, a device or an inherited descriptor"
              : self->draft.fd >= 0     ? "a file to add to"
              : self->draft.old_fd >= 0 ? "a file to replace"
                                        : "a new file");
    return self;
  }
  gst_cuda_matrix_destination_free(self);
  return NULL;
}

void gst_cuda_matrix_destination_free(GstCudaMatrixDestination *self) {
  if (is_file(self))
    gst_cuda_matrix_draft_clear(&self->draft);
  if (self->fd >= 0)
    close(self->fd);
  if (self->read_fd >= 0)
    close(self->read_fd);
  if (self->interrupt_fd >= 0)
    close(self->interrupt_fd);
  g_free(self->path);
  g_free(self);
}

const gchar *gst_cuda_matrix_destination_path(const GstCudaMatrixDestination *self) {
  return self->path;
}

gboolean gst_cuda_matrix_destination_is_terminal(const GstCudaMatrixDestination *self) {
  return isatty(self->fd);
}

gboolean gst_cuda_matrix_destination_replaces(const GstCudaMatrixDestination *self) {
  return is_file(self) && self->draft.old_fd >= 0;
}

static gboolean create(GstCudaMatrixDestination *self, GError **error) {
  return !is_file(self) || succeed(self, gst_cuda_matrix_draft_create(&self->draft), error);
}

gboolean gst_cuda_matrix_destination_publish(GstCudaMatrixDestination *self, GError **error) {
  if (!is_file(self) || self->draft.published)
    return TRUE;
  GST_DEBUG("Giving the draft the name \"%s\"", self->draft.path);
  return succeed(self, gst_cuda_matrix_draft_publish(&self->draft), error);
}

gboolean gst_cuda_matrix_destination_check(GstCudaMatrixDestination *self, GError **error) {
  gint copy = fcntl(fd_of(self), F_DUPFD_CLOEXEC, 0);
  return copy < 0 || close(copy) == 0 || succeed(self, errno, error);
}

void gst_cuda_matrix_destination_interrupt(GstCudaMatrixDestination *self, gboolean interrupted) {
  eventfd_t count;
  if (interrupted)
    eventfd_write(self->interrupt_fd, 1);
  else
    eventfd_read(self->interrupt_fd, &count);
}

/* Waits for room in a pipe. Nothing tells when a FIFO gets its reader, so that is tried again. */
static gint await_reader(GstCudaMatrixDestination *self) {
  struct pollfd waits[] = {{self->fd, POLLOUT, 0}, {self->interrupt_fd, POLLIN, 0}};
  poll(waits, G_N_ELEMENTS(waits), self->fd < 0 ? FIFO_RETRY_MS : -1);
  if (waits[1].revents)
    return ECANCELED;
  if (self->fd < 0)
    self->fd = open_special(self->path);
  return self->fd >= 0 || errno == ENXIO ? 0 : errno;
}

static gint send_rest(GstCudaMatrixDestination *self, const guint8 *data, gsize size) {
  gint failure = 0;
  while (!failure && self->sent < size) {
    gssize count = write(fd_of(self), data + self->sent, size - self->sent);
    if (count >= 0)
      self->sent += (gsize)count;
    else if (errno == EAGAIN || fd_of(self) < 0)
      failure = await_reader(self);
    else if (errno != EINTR)
      failure = errno;
  }
  return failure;
}

/* A reader that has gone and a limit on a file's size would each end the process with a signal, and
 * its other recordings with it. */
static gint send_without_signals(GstCudaMatrixDestination *self, const guint8 *data, gsize size) {
  sigset_t fatal, before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  gint failure = send_rest(self, data, size);
  if (failure == EPIPE || failure == EFBIG)
    sigtimedwait(&fatal, NULL, &(struct timespec){0});
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return failure;
}

/* Also in a file that the shell has opened, unless others have written behind these bytes. */
static void take_back(gint fd, gsize count) {
  struct stat status;
  off_t end = lseek(fd, 0, SEEK_CUR);
  if (fstat(fd, &status) == 0 && end == status.st_size && ftruncate(fd, end - (off_t)count) == 0)
    lseek(fd, 0, SEEK_END);
}

gboolean gst_cuda_matrix_destination_write(GstCudaMatrixDestination *self, gconstpointer data,
                                           gsize size, GError **error) {
  /* A file that is added to has its name already, and must prove to be no input first. */
  gboolean has_name = fd_of(self) >= 0 && !gst_cuda_matrix_destination_replaces(self);
  if (!(has_name ? gst_cuda_matrix_destination_publish(self, error) : create(self, error)))
    return FALSE;
  gint failure = send_without_signals(self, data, size);
  if (failure != ECANCELED) {
    if (failure)
      take_back(fd_of(self), self->sent);
    self->sent = 0;
  }
  return succeed(self, failure, error) && gst_cuda_matrix_destination_publish(self, error);
}

static gint readable_fd(const GstCudaMatrixDestination *self) {
  return is_file(self) ? self->draft.fd : self->read_fd;
}

gint64 gst_cuda_matrix_destination_size(const GstCudaMatrixDestination *self) {
  struct stat status;
  return fstat(readable_fd(self), &status) == 0 ? status.st_size : 0;
}

gboolean gst_cuda_matrix_destination_read_at(GstCudaMatrixDestination *self, gint64 offset,
                                             gpointer data, gsize size, GError **error) {
  if (readable_fd(self) < 0) { /* as from /dev/null */
    memset(data, 0, size);
    return TRUE;
  }
  for (gsize done = 0; done < size;) {
    gssize count =
        pread(readable_fd(self), (guint8 *)data + done, size - done, offset + (gint64)done);
    if (count == 0 || (count < 0 && errno != EINTR))
      return report(self, count ? errno : ENODATA, "it cannot be read back: ", error);
    done += (gsize)MAX(count, 0);
  }
  return TRUE;
}

gboolean gst_cuda_matrix_destination_write_at(GstCudaMatrixDestination *self, gint64 offset,
                                              gconstpointer data, gsize size, GError **error) {
  if (!create(self, error))
    return FALSE;
  for (gsize done = 0; done < size;) {
    gssize count =
        pwrite(fd_of(self), (const guint8 *)data + done, size - done, offset + (gint64)done);
    if (count < 0 && errno != EINTR)
      return succeed(self, errno, error);
    done += (gsize)MAX(count, 0);
  }
  return TRUE;
}

gboolean gst_cuda_matrix_destination_resize(GstCudaMatrixDestination *self, gint64 size,
                                            GError **error) {
  if (!is_file(self))
    return TRUE;
  return create(self, error) &&
         (ftruncate(self->draft.fd, size) == 0 || succeed(self, errno, error));
}

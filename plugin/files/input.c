#include "plugin/files/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/files/missing.h"
#include "plugin/files/watch.h"

enum {
  READ_AHEAD = 64 << 10,
  PIPE_SIZE = 1 << 20,
  PIECE_SIZE = 256 << 10,
  LEAST_SHARED = 2 << 20,
  AUTOMATIC_THREADS = 8,
  RECODING_THREADS = 16, /* which pass over each byte twice */
};

typedef struct {
  const GstCudaMatrixInput *input;
  gint64 offset;
  guint8 *data;
  gsize size;
  const GstCudaMatrixRecoding *recoding;
  gint failed; /* atomic */
} SharedRead;

static gboolean fail_with(const GstCudaMatrixInput *input, GError **error, GQuark domain, gint code,
                          const gchar *cause) {
  g_autofree gchar *text = g_strdup_printf("Cannot read \"%s\": %s", input->path, cause);
  g_autofree gchar *valid = g_utf8_make_valid(text, -1);
  g_set_error_literal(error, domain, code, valid);
  return FALSE;
}

gboolean gst_cuda_matrix_input_fail(const GstCudaMatrixInput *input, GError **error,
                                    const gchar *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree gchar *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return fail_with(input, error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE, cause);
}

gboolean gst_cuda_matrix_input_refuse(const GstCudaMatrixInput *input, GError **error,
                                      const gchar *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree gchar *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return fail_with(input, error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, cause);
}

static gboolean fail_with_errno(const GstCudaMatrixInput *input, GError **error, gint number) {
  gboolean is_missing = number == ENOENT || number == ENOTDIR;
  g_autofree gchar *cause =
      is_missing ? gst_cuda_matrix_explain_missing(input->path) : g_strdup(g_strerror(number));
  return fail_with(input, error, GST_RESOURCE_ERROR,
                   is_missing ? GST_RESOURCE_ERROR_NOT_FOUND : GST_RESOURCE_ERROR_READ, cause);
}

gboolean gst_cuda_matrix_input_allocate(const GstCudaMatrixInput *input, gpointer memory,
                                        gsize size, GError **error) {
  gpointer *pointer = memory;
  gpointer grown = g_try_realloc(*pointer, MAX(size, 1));
  if (!grown) {
    g_autofree gchar *cause = g_strdup_printf("there is no memory for %zu bytes", size);
    return fail_with(input, error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT, cause);
  }
  *pointer = grown;
  return TRUE;
}

gboolean gst_cuda_matrix_input_open(GstCudaMatrixInput *input, const gchar *path, gint cancel_fd,
                                    GError **error) {
  struct stat status;
  *input = (GstCudaMatrixInput){.path = g_strdup(path), .cancel_fd = cancel_fd};
  if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdin"))
    input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  else
    input->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (input->fd < 0 || fstat(input->fd, &status) != 0)
    return fail_with_errno(input, error, errno);
  if (S_ISDIR(status.st_mode))
    return fail_with_errno(input, error, EISDIR);
  gst_cuda_matrix_note_input(path);
  input->is_pipe = !S_ISREG(status.st_mode);
  if (S_ISFIFO(status.st_mode))
    (void)fcntl(input->fd, F_SETPIPE_SZ, PIPE_SIZE); /* fewer wake-ups, where it is allowed */
  return TRUE;
}

void gst_cuda_matrix_input_clear(GstCudaMatrixInput *input) {
  if (input->fd >= 0)
    close(input->fd);
  g_free(input->path);
  g_free(input->window);
  g_clear_pointer(&input->workers, cm_workers_free);
  *input = (GstCudaMatrixInput){.fd = -1};
}

/* The real path of a regular file within a folder, or NULL. */
static gchar *find_within(const gchar *folder, const gchar *name, gboolean *escapes) {
  g_autofree gchar *path =
      g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
  g_autofree gchar *real = realpath(path, NULL), *real_folder = realpath(folder, NULL);
  if (!real || !real_folder)
    return NULL;
  g_autofree gchar *prefix = g_build_filename(real_folder, "/", NULL);
  *escapes |= !g_str_has_prefix(real, prefix);
  return g_str_has_prefix(real, prefix) && g_file_test(real, G_FILE_TEST_IS_REGULAR)
             ? g_steal_pointer(&real)
             : NULL;
}

gchar *gst_cuda_matrix_input_sibling_of(const GstCudaMatrixInput *input, const gchar *holder,
                                        const gchar *name, GError **error) {
  g_autofree gchar *real = realpath(holder, NULL);
  const gchar *holders[] = {holder, real}; /* they differ behind a symbolic link */
  gboolean escapes = FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS(holders) && holders[i]; i++) {
    g_autofree gchar *folder = g_path_get_dirname(holders[i]);
    gchar *path = find_within(folder, name, &escapes);
    if (path)
      return path;
  }
  gst_cuda_matrix_input_fail(input, error, "it needs \"%s\", which is %s", name,
                             escapes ? "outside its own folder; move that file beside it"
                                     : "missing");
  return NULL;
}

gchar *gst_cuda_matrix_input_sibling(const GstCudaMatrixInput *input, const gchar *name,
                                     GError **error) {
  return gst_cuda_matrix_input_sibling_of(input, input->path, name, error);
}

gpointer gst_cuda_matrix_file_identity(const gchar *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return NULL;
  return GSIZE_TO_POINTER(status.st_ino ^ GUINT64_SWAP_LE_BE(status.st_dev));
}

gboolean gst_cuda_matrix_input_pause(const GstCudaMatrixInput *input, gint64 time, GError **error) {
  struct pollfd wait = {input->cancel_fd, POLLIN, 0};
  return poll(&wait, 1, (gint)(time / 1000)) <= 0 || fail_with_errno(input, error, ECANCELED);
}

gint64 gst_cuda_matrix_input_size(const GstCudaMatrixInput *input) {
  struct stat status;
  return fstat(input->fd, &status) == 0 ? status.st_size : 0;
}

static gssize read_pipe(const GstCudaMatrixInput *input, gpointer data, gsize size) {
  struct pollfd waits[] = {{input->fd, POLLIN, 0}, {input->cancel_fd, POLLIN, 0}};
  if (poll(waits, G_N_ELEMENTS(waits), -1) < 0)
    return -1;
  if (waits[1].revents) {
    errno = ECANCELED;
    return -1;
  }
  return read(input->fd, data, size);
}

/* 0 at the end of the input, and -1 with an error. */
static gssize read_some(const GstCudaMatrixInput *input, gint64 offset, gpointer data, gsize size,
                        GError **error) {
  gssize count;
  do
    count = input->is_pipe ? read_pipe(input, data, size) : pread(input->fd, data, size, offset);
  while (count < 0 && (errno == EINTR || errno == EAGAIN));
  if (count < 0)
    fail_with_errno(input, error, errno);
  return count;
}

static gint64 window_end(const GstCudaMatrixInput *input) {
  return input->window_offset + (gint64)input->window_size;
}

static gboolean window_holds(const GstCudaMatrixInput *input, gint64 offset, gsize size) {
  return offset >= input->window_offset && offset <= window_end(input) &&
         size <= (gsize)(window_end(input) - offset);
}

static void empty_window(GstCudaMatrixInput *input, gint64 offset) {
  input->window_offset = offset;
  input->window_size = 0;
  if (input->window_capacity > READ_AHEAD) {
    g_clear_pointer(&input->window, g_free);
    input->window_capacity = 0;
  }
}

/* Leaves the window empty at `offset`, or at the pipe's end if that comes first. */
static gboolean skip_pipe(GstCudaMatrixInput *input, gint64 offset, GError **error) {
  guint8 discarded[4096];
  if (offset < input->window_offset)
    return gst_cuda_matrix_input_fail(input, error, "a pipe cannot go back; save it to a file");
  empty_window(input, window_end(input));
  gssize count = 1;
  while (count > 0 && input->window_offset < offset) {
    gsize size = MIN(sizeof discarded, (gsize)(offset - input->window_offset));
    count = read_some(input, 0, discarded, size, error);
    input->window_offset += MAX(count, 0);
  }
  return count >= 0;
}

static gboolean move_window(GstCudaMatrixInput *input, gint64 offset, GError **error) {
  if (window_holds(input, offset, 1)) {
    gsize kept = (gsize)(window_end(input) - offset);
    memmove(input->window, input->window + (offset - input->window_offset), kept);
    input->window_offset = offset;
    input->window_size = kept;
    return TRUE;
  }
  if (input->is_pipe)
    return skip_pipe(input, offset, error);
  empty_window(input, offset);
  return TRUE;
}

static gboolean fill_window(GstCudaMatrixInput *input, gsize size, GError **error) {
  gssize count = 1;
  while (count > 0 && input->window_size < size) {
    if (input->window_size == input->window_capacity) {
      gsize capacity = MAX(READ_AHEAD, MIN(2 * input->window_capacity, size));
      if (!gst_cuda_matrix_input_allocate(input, &input->window, capacity, error))
        return FALSE;
      input->window_capacity = capacity;
    }
    count = read_some(input, window_end(input), input->window + input->window_size,
                      input->window_capacity - input->window_size, error);
    input->window_size += (gsize)MAX(count, 0);
  }
  return count >= 0;
}

const guint8 *gst_cuda_matrix_input_peek(GstCudaMatrixInput *input, gint64 offset, gsize size,
                                         gsize *available, GError **error) {
  *available = 0;
  if (!window_holds(input, offset, size) &&
      (!move_window(input, offset, error) ||
       (input->window_offset == offset && !fill_window(input, size, error))))
    return NULL;
  if (!window_holds(input, offset, 1))
    return (const guint8 *)"";
  *available = (gsize)(window_end(input) - offset);
  return input->window + (offset - input->window_offset);
}

static void read_piece(void *data, int64_t piece, int thread) {
  SharedRead *job = data;
  gsize start = (gsize)piece * PIECE_SIZE, size = MIN(PIECE_SIZE, job->size - start);
  if (read_some(job->input, job->offset + (gint64)start, job->data + start, size, NULL) !=
      (gssize)size)
    g_atomic_int_set(&job->failed, TRUE);
  gst_cuda_matrix_recode(job->recoding, job->data + start, size);
}

static CmWorkers *ensure_workers(GstCudaMatrixInput *input, gint most) {
  if (!input->workers)
    input->workers =
        cm_workers_new(input->n_threads ? (gint)input->n_threads : MIN(cm_usable_cpus(), most));
  return input->workers;
}

CmWorkers *gst_cuda_matrix_input_workers(GstCudaMatrixInput *input) {
  return ensure_workers(input, AUTOMATIC_THREADS);
}

/* One thread copies from the page cache far below the speed of memory or of a GPU's link. FALSE
 * where the caller should read on its own, which also finds the cause of a failure. */
static gboolean read_on_threads(GstCudaMatrixInput *input, SharedRead *job) {
  const GstCudaMatrixRecoding *recoding = job->recoding;
  gboolean recodes = recoding->flips_sign || (recoding->swaps_bytes && recoding->size > 1);
  if (input->is_pipe || job->size < LEAST_SHARED ||
      !ensure_workers(input, recodes ? RECODING_THREADS : AUTOMATIC_THREADS))
    return FALSE;
  cm_workers_run(input->workers, (gint64)((job->size - 1) / PIECE_SIZE + 1), read_piece, job);
  return !job->failed;
}

static gboolean read_alone(GstCudaMatrixInput *input, gint64 offset, gpointer data, gsize size,
                           GError **error) {
  gsize done = 0;
  if (window_holds(input, offset, 1)) {
    done = MIN(size, (gsize)(window_end(input) - offset));
    memcpy(data, input->window + (offset - input->window_offset), done);
  }
  if (done < size && input->is_pipe && !skip_pipe(input, offset + (gint64)done, error))
    return FALSE;
  while (done < size) {
    gssize count =
        read_some(input, offset + (gint64)done, (guint8 *)data + done, size - done, error);
    if (count < 0)
      return FALSE;
    if (count == 0)
      return gst_cuda_matrix_input_fail(
          input, error, "it is truncated: it ends after %zu of the next %zu bytes", done, size);
    done += (gsize)count;
    if (input->is_pipe)
      input->window_offset += count;
  }
  return TRUE;
}

gboolean gst_cuda_matrix_input_read_cells(GstCudaMatrixInput *input, gint64 offset, gpointer data,
                                          gsize size, const GstCudaMatrixRecoding *recoding,
                                          GError **error) {
  if (read_on_threads(input, &(SharedRead){input, offset, data, size, recoding, FALSE}))
    return TRUE;
  if (!read_alone(input, offset, data, size, error))
    return FALSE;
  gst_cuda_matrix_recode(recoding, data, size);
  return TRUE;
}

gboolean gst_cuda_matrix_input_read(GstCudaMatrixInput *input, gint64 offset, gpointer data,
                                    gsize size, GError **error) {
  return gst_cuda_matrix_input_read_cells(input, offset, data, size,
                                          &(GstCudaMatrixRecoding){.size = 1}, error);
}

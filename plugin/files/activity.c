#include "plugin/files/activity.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

/* Microseconds without a change. The first allows for programs that close and reopen a file. */
enum { QUIET_IF_CLOSED = 200000, QUIET_IF_UNKNOWN = 2000000, QUIET_IF_WRONG = 5000000 };

typedef enum { WRITER_NONE, WRITER_PRESENT, WRITER_UNKNOWN } Writer;

/* Linux grants a read lease only while nobody has the file open for writing, and only to its owner
 * on a local disk. A writer that came meanwhile would send us SIGIO, whose default ends a process.
 */
static Writer find_writer(gint fd) {
  if (fcntl(fd, F_SETSIG, SIGURG) != 0)
    return WRITER_UNKNOWN;
  if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
    return errno == EAGAIN ? WRITER_PRESENT : WRITER_UNKNOWN;
  fcntl(fd, F_SETLEASE, F_UNLCK);
  return WRITER_NONE;
}

GstCudaMatrixFileActivity gst_cuda_matrix_file_activity(GstCudaMatrixSighting *sighting, gint fd) {
  Writer writer = find_writer(fd);
  struct stat status;
  if (writer == WRITER_PRESENT || fstat(fd, &status) != 0)
    return GST_CUDA_MATRIX_FILE_BUSY;
  gint64 modified = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
  gint64 now = g_get_monotonic_time();
  if (sighting->size != status.st_size || sighting->modified != modified || !sighting->since)
    *sighting = (GstCudaMatrixSighting){status.st_size, modified, now};
  /* A file server's clock may be ahead of ours. */
  gint64 quiet = MAX(now - sighting->since, g_get_real_time() - modified);
  if (quiet < (writer == WRITER_NONE ? QUIET_IF_CLOSED : QUIET_IF_UNKNOWN))
    return GST_CUDA_MATRIX_FILE_BUSY;
  return quiet < QUIET_IF_WRONG ? GST_CUDA_MATRIX_FILE_SETTLED : GST_CUDA_MATRIX_FILE_LEFT;
}

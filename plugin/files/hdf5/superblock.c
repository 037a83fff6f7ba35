#include "plugin/files/hdf5/superblock.h"

#include <string.h>
#include <unistd.h>

enum { LEAST_USER_BLOCK = 512, SIGNATURE_SIZE = 6 };

/* Places in a superblock of version 3 with addresses of 8 bytes. */
enum { VERSION_AT = 8, ADDRESS_SIZE_AT = 9, FLAGS_AT = 11, END_AT = 28, SIZE = 36, SWMR_FLAG = 4 };

static gboolean is_signature(const guint8 *bytes) {
  return memcmp(bytes, "\x89HDF\r\n", SIGNATURE_SIZE) == 0;
}

gboolean gst_cuda_matrix_h5_has_signature(const guint8 *head, gsize size) {
  for (gsize at = 0; at + SIGNATURE_SIZE <= size; at = MAX(LEAST_USER_BLOCK, 2 * at)) {
    if (is_signature(head + at))
      return TRUE;
  }
  return FALSE;
}

gboolean gst_cuda_matrix_h5_find_superblock(const GstCudaMatrixInput *input,
                                            GstCudaMatrixSuperblock *superblock) {
  guint8 bytes[SIZE];
  *superblock = (GstCudaMatrixSuperblock){0};
  for (gint64 at = 0; pread(input->fd, bytes, SIZE, at) == SIZE;
       at = MAX(LEAST_USER_BLOCK, 2 * at)) {
    if (!is_signature(bytes))
      continue;
    superblock->is_swmr = bytes[VERSION_AT] >= 3 && (bytes[FLAGS_AT] & SWMR_FLAG);
    superblock->is_cut =
        superblock->is_swmr && bytes[ADDRESS_SIZE_AT] == 8 &&
        GST_READ_UINT64_LE(bytes + END_AT) > (guint64)gst_cuda_matrix_input_size(input);
    return TRUE;
  }
  return FALSE;
}

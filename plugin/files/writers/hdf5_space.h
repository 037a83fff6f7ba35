/* The room in an HDF5 file that only grows: its superblock, and what is placed behind it.
 *
 * The first failure is kept in `error`, and nothing more is written after it. So whatever refers to
 * bytes can simply be written after them. */
#pragma once

#include "plugin/files/writers/destination.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_HDF5_NOWHERE = -1 }; /* the address of what does not exist */

typedef struct {
  GstCudaMatrixDestination *destination; /* borrowed */
  GError *error;
  gint64 root, end, declared_end;
  gint64 margin, margin_time;
} GstCudaMatrixHdf5Space;

void gst_cuda_matrix_hdf5_space_init(GstCudaMatrixHdf5Space *space,
                                     GstCudaMatrixDestination *destination);

/* Widens the margin for chunks of this size, before a reader can meet the first. */
void gst_cuda_matrix_hdf5_expect(GstCudaMatrixHdf5Space *space, gint64 chunk_size);

/* An address for bytes that are written later, and until then read as zeros. */
gint64 gst_cuda_matrix_hdf5_allocate(GstCudaMatrixHdf5Space *space, gint64 size, gint64 alignment);
void gst_cuda_matrix_hdf5_write(GstCudaMatrixHdf5Space *space, gint64 address, gconstpointer data,
                                gsize size);

/* Both in one. */
gint64 gst_cuda_matrix_hdf5_place(GstCudaMatrixHdf5Space *space, gconstpointer data, gsize size);

void gst_cuda_matrix_hdf5_set_root(GstCudaMatrixHdf5Space *space, gint64 root);

/* Cuts the margin off the file, also after a failure. */
gboolean gst_cuda_matrix_hdf5_trim(GstCudaMatrixHdf5Space *space, GError **error);

/* A text or a sequence of numbers lies in a heap, and this stands for it. Zeros are an empty one.
 */
typedef struct {
  guint32 length;
  guint8 heap[8];
  guint32 index;
} GstCudaMatrixHdf5Reference;

typedef struct {
  gconstpointer data;
  gsize length; /* in cells */
} GstCudaMatrixHdf5Sequence;

/* Takes at least 4 KiB of the file unless all are empty, so store many at once. */
void gst_cuda_matrix_hdf5_store(GstCudaMatrixHdf5Space *space,
                                const GstCudaMatrixHdf5Sequence *sequences, gsize count,
                                gsize cell_size, GstCudaMatrixHdf5Reference *references);

G_END_DECLS

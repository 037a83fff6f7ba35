/* Device and pinned allocations, which are slow to make, and the shelves on which they wait to be
 * used again. Any thread. */
#pragma once

#include "plugin/device/device.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixShelf GstCudaMatrixShelf;

/* Whoever queues work on a block holds a reference until that work has finished. */
typedef struct {
  guint8 *data;
  gsize size;
  GstCudaMatrixDevice *device;
  CmFence *fence;             /* NULL until a holder makes one; freed with the block */
  gboolean may_be_unfinished; /* a frame, whose readers must await that fence */
} GstCudaMatrixBlock;

/* Pinned blocks count against the budget. */
GstCudaMatrixShelf *gst_cuda_matrix_shelf_new(GstCudaMatrixDevice *device, CmMemoryKind kind);

/* A block of at least that size, from the shelf if it has one. */
GstCudaMatrixBlock *gst_cuda_matrix_shelf_take(GstCudaMatrixShelf *shelf, gsize size,
                                               CmStatus *status);

/* Rounds a size that differs from frame to frame up to one of a few, so that blocks are reused. */
gsize gst_cuda_matrix_shelf_round(gsize size);

/* Frees the blocks on it. */
void gst_cuda_matrix_shelf_empty(GstCudaMatrixShelf *shelf);

/* Frees the blocks on it now, and the others when they come back. */
void gst_cuda_matrix_shelf_close(GstCudaMatrixShelf *shelf);

/* Someone else's device memory, on no shelf. The last unref calls `release`. It counts as shared.
 */
GstCudaMatrixBlock *gst_cuda_matrix_block_wrap(GstCudaMatrixDevice *device, gpointer data,
                                               gsize size, GDestroyNotify release, gpointer owner);
gboolean gst_cuda_matrix_block_is_wrapper(const GstCudaMatrixBlock *block);

GstCudaMatrixBlock *gst_cuda_matrix_block_ref(GstCudaMatrixBlock *block);
void gst_cuda_matrix_block_unref(GstCudaMatrixBlock *block);
gboolean gst_cuda_matrix_block_is_shared(GstCudaMatrixBlock *block);

G_END_DECLS

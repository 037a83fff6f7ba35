/* Memory with a host side, a device side and the encoded bytes that it was made of, which knows
 * which are current. To other elements it is system memory: every map fetches or decodes the frame
 * first, and a write map drops the other two sides. */
#pragma once

#include "plugin/device/block.h"
#include "plugin/device/stats.h"
#include "plugin/memory/encoded.h"

G_BEGIN_DECLS

/* A host side is made when it is first needed, and is pinned for a GPU while the budget lasts.
 * Downloads are counted in `stats`. */
GstAllocator *gst_cuda_matrix_allocator_new(GstCudaMatrixDevice *device, GstCudaMatrixStats *stats);

/* Whether an allocator, which may be NULL, is one of those. */
gboolean gst_cuda_matrix_is_allocator(const GstAllocator *allocator);

/* Whether any of its frames has had to be decoded on the host. */
gboolean gst_cuda_matrix_allocator_has_decoded(GstAllocator *allocator);

/* Frees the pinned memory that waits to be used again. */
void gst_cuda_matrix_allocator_trim(GstAllocator *allocator);

/* The one memory of a buffer, if it is of this kind and not a part of another; else NULL. */
GstMemory *gst_cuda_matrix_memory_of(GstBuffer *buffer);

/* A memory whose host side is the one memory of a buffer, which it keeps from its pool. NULL where
 * that cannot be mapped. */
GstMemory *gst_cuda_matrix_memory_wrap(GstAllocator *allocator, GstBuffer *buffer,
                                       gboolean writable, gboolean is_pinned);
gboolean gst_cuda_matrix_memory_is_wrapper(GstMemory *memory);

/* Takes the encoded side, which is the only one at first. */
GstMemory *gst_cuda_matrix_memory_new_encoded(GstAllocator *allocator,
                                              GstCudaMatrixEncoded *encoded);

/* A reference to the encoded side, if it is current and stands for just this memory; else NULL. */
GstCudaMatrixEncoded *gst_cuda_matrix_memory_get_encoded(GstMemory *memory);

/* Makes the host side current as a map does, but returns an error instead of posting it. `lane` is
 * as for gst_cuda_matrix_encoded_decode(). */
guint8 *gst_cuda_matrix_memory_host(GstMemory *memory, CmLane *lane, GError **error);

/* Decodes on the host what is still encoded. An error is left for the frame's reader to meet. */
void gst_cuda_matrix_memory_decode_ahead(GstMemory *memory);

/* A memory with the same device side and no host side; NULL where there is no device side. */
GstMemory *gst_cuda_matrix_memory_share_block(GstMemory *memory);

/* Of a writable memory: whether someone else reads its device side. */
gboolean gst_cuda_matrix_memory_shares_block(GstMemory *memory);

/* Whether its device side is someone else's memory, which they may write again. */
gboolean gst_cuda_matrix_memory_wraps_block(GstMemory *memory);

/* How the host side crosses the link: as the pool's, pinned in place, or staged. */
GstCudaMatrixPath gst_cuda_matrix_memory_path(GstMemory *memory);

/* A reference to the device side, if it is current and on that device; else NULL. It begins with
 * the memory's first byte. */
GstCudaMatrixBlock *gst_cuda_matrix_memory_get_block(GstMemory *memory,
                                                     const GstCudaMatrixDevice *device);

/* Gives the memory a finished copy of its contents. */
void gst_cuda_matrix_memory_offer_block(GstMemory *memory, GstCudaMatrixBlock *block);

/* Makes a block the only current side of a writable memory. Its download is counted in `stats`.
 * Nobody may see the memory until the work on the block has finished, or lies before its fence. */
void gst_cuda_matrix_memory_replace(GstMemory *memory, GstCudaMatrixBlock *block,
                                    GstCudaMatrixStats *stats);

/* After that: queues the download behind the work. */
gboolean gst_cuda_matrix_memory_fetch_ahead(GstMemory *memory, CmLane *lane, CmStatus *status);

/* Drops the device side of a memory whose contents no longer matter. */
void gst_cuda_matrix_memory_forget(GstMemory *memory);

G_END_DECLS

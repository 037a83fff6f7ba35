/* How a source hands frames on as they were stored or sent, and how a writer gets those bytes back.
 *
 * Such a buffer has the decoded frame's size, with no gap between rows, and goes under plain caps.
 * It is decoded where it is first read: on the GPU by an upload, on the CPU's threads by a map. Any
 * thread may call these, several at once, and the buffers may outlast the decoder. */
#pragma once

#include "caps/format.h"
#include "plugin/memory/encoded.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixDecoder GstCudaMatrixDecoder;

/* `downstream` is the allocator of the allocation query, anyone's or NULL; so a new answer wants a
 * new decoder. `source` posts the errors of frames that other elements map. */
GstCudaMatrixDecoder *gst_cuda_matrix_decoder_new(GstElement *source, GstAllocator *downstream,
                                                  GError **error);
void gst_cuda_matrix_decoder_free(GstCudaMatrixDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixDecoder, gst_cuda_matrix_decoder_free)

/* Whether frames of this format can stay encoded. Video whose rows are padded or whose bytes are
 * swapped cannot, and needs cm_decode_chunk(). */
gboolean gst_cuda_matrix_decoder_suits(const GstCudaMatrixFormat *format);

/* Recycled room for encoded bytes, pinned where downstream uses a GPU, to be filled at `*bytes`.
 * gst_buffer_set_size() may shorten it. */
GstBuffer *gst_cuda_matrix_decoder_room(GstCudaMatrixDecoder *decoder, gsize size, guint8 **bytes,
                                        GError **error);

/* Takes the above or any other buffer, such as one from gst_buffer_new_wrapped_full(), and returns
 * the frame: writable, with no times or metas. This checks the header and walks the blocks'
 * lengths, which is quickest on the thread that has just written them. Damage within a block shows
 * when it is decoded. Either error begins with `name`, such as: Frame 12 of "run.h5". Frames that
 * are one large block begin to be decoded now, side by side, once an earlier one has been read. */
GstBuffer *gst_cuda_matrix_decoder_seal(GstCudaMatrixDecoder *decoder, GstBuffer *bytes,
                                        const CmCoding *coding, const gchar *name, GError **error);

/* A reference to the bytes that a buffer's memory was made of: `job.size` at `job.from`, described
 * by `job.coding`. NULL where it has none, or has been written to. A crop meta, or other caps, may
 * make another frame of that memory. */
GstCudaMatrixEncoded *gst_cuda_matrix_buffer_get_encoded(GstBuffer *buffer);

G_END_DECLS

#include "plugin/files/formats/tiff/strips.h"

/* Below this, opening the page again for a thread takes longer than decoding it. */
enum { LEAST_BYTES = 64 << 10 };

/* libtiff decodes one strip at a time for each handle, so each thread has its own. */
typedef struct {
  GstCudaMatrixInput input;
  GstCudaMatrixTiff file;
} Handle;

typedef struct {
  gint fd; /* of the chunks */
  guint64 directory;
  gboolean is_rgb_jpeg;
  Handle *handles[GST_CUDA_MATRIX_MAX_THREADS];
} Codec;

static void free_codec(gpointer data) {
  Codec *codec = data;
  for (gint thread = 0; thread < GST_CUDA_MATRIX_MAX_THREADS; thread++) {
    Handle *handle = codec->handles[thread];
    if (!handle)
      continue;
    gst_cuda_matrix_tiff_clear(&handle->file);
    handle->input.fd = -1;
    gst_cuda_matrix_input_clear(&handle->input);
    g_free(handle);
  }
  g_free(codec);
}

static gboolean open_page(const Codec *codec, Handle *handle) {
  handle->input = (GstCudaMatrixInput){g_strdup(""), codec->fd, .cancel_fd = -1, .n_threads = 1};
  return gst_cuda_matrix_tiff_open_page(&handle->file, &handle->input, codec->directory) &&
         (!codec->is_rgb_jpeg ||
          TIFFSetField(handle->file.tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB));
}

/* After a failure, no thread comes here again. */
static bool decode(gpointer data, const GstCudaMatrixDecoding *decoding, CmStatus *status) {
  Codec *codec = data;
  const GstCudaMatrixChunk *chunk = decoding->chunk;
  Handle **handle = &codec->handles[decoding->thread];
  if ((*handle || open_page(codec, *handle = g_new0(Handle, 1))) &&
      TIFFReadFromUserBuffer((*handle)->file.tiff, chunk->tag, decoding->bytes,
                             (tmsize_t)chunk->size, decoding->cells, (tmsize_t)chunk->decoded_size))
    return true;
  return cm_fail(status, CM_ERROR_INPUT, "of strip or tile %u, libtiff says: %s", chunk->tag,
                 (*handle)->file.message);
}

static gboolean suits(const GstCudaMatrixTiffPage *page) {
  return page->compression != COMPRESSION_NONE && page->compression != COMPRESSION_OJPEG &&
         page->bits % 8 == 0 && page->plane_bytes >= LEAST_BYTES;
}

GstCudaMatrixChunks *gst_cuda_matrix_tiff_strips_locate(GstCudaMatrixReader *reader,
                                                        const GstCudaMatrixTiff *file,
                                                        const GstCudaMatrixTiffPage *page,
                                                        gint64 plane) {
  TIFF *tiff = file->tiff;
  gboolean tiled = TIFFIsTiled(tiff);
  gsize size = (gsize)cm_type_size(page->shape.type) * (gsize)page->n_samples;
  gsize width = (gsize)page->shape.width, height = (gsize)page->shape.height;
  guint64 file_size = (guint64)gst_cuda_matrix_input_size(file->input);
  g_autoptr(GstCudaMatrixChunks) chunks =
      suits(page)
          ? gst_cuda_matrix_begin_chunks(reader, file->input->fd, file->input->path, width * size)
          : NULL;
  if (!chunks)
    return NULL;
  for (gsize y = 0; y < height; y += page->block_height) {
    for (gsize x = 0; x < width; x += page->block_width) {
      g_autoptr(GstCudaMatrixChunk) chunk = gst_cuda_matrix_chunk_new();
      GstCudaMatrixPiece piece = {chunk, .from_stride = (gsize)page->block_stride,
                                  .to = y * chunks->stride + x * size,
                                  .width = MIN(page->block_width, width - x) * size,
                                  .height = MIN(page->block_height, height - y)};
      chunk->tag = tiled ? TIFFComputeTile(tiff, (guint32)x, (guint32)y, 0, (guint16)plane)
                         : TIFFComputeStrip(tiff, (guint32)y, (guint16)plane);
      chunk->offset = (gint64)MIN(TIFFGetStrileOffset(tiff, chunk->tag), file_size);
      chunk->size = TIFFGetStrileByteCount(tiff, chunk->tag);
      chunk->decoded_size = tiled ? (gsize)page->block_bytes : piece.height * piece.from_stride;
      /* Left out, or not to be believed. */
      if (chunk->size == 0 || chunk->size > MIN(file_size, 16 * (guint64)page->block_bytes + 4096))
        return NULL;
      gst_cuda_matrix_chunks_add(chunks, piece);
    }
  }
  Codec codec = {chunks->fd, TIFFCurrentDirOffset(tiff),
                 .is_rgb_jpeg =
                     page->compression == COMPRESSION_JPEG && page->photometric == PHOTOMETRIC_RGB};
  chunks->codec = (GstCudaMatrixCodec){decode, g_memdup2(&codec, sizeof codec), free_codec, FALSE};
  return g_steal_pointer(&chunks);
}

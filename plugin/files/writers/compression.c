#include "plugin/files/writers/compression.h"

#ifdef HAVE_DEFLATE
#include <libdeflate.h>
#endif
#ifdef HAVE_LZ4
#include <lz4.h>
#endif
#include <string.h>

#include "caps/fail.h"
#include "cpu/codec.h"

/* A recording must keep up; on noisy frames, higher levels gain little. */
enum { GZIP_FILTER = 1, GZIP_LEVEL = 1 };

/* Small enough for a GPU to decode. */
enum { LZ4_BLOCK_SIZE = CM_LARGEST_SHARED_BLOCK };

struct GstCudaMatrixCompressor {
  GstCudaMatrixCompression compression;
  struct libdeflate_compressor *deflate; /* for gzip */
  gpointer result;
  gsize capacity;
};

GType gst_cuda_matrix_compression_get_type(void) {
  static const GEnumValue values[] = {
      {GST_CUDA_MATRIX_COMPRESSION_AUTO, "bslz4 or lz4 where the first frame comes so, else none",
       "auto"},
      {GST_CUDA_MATRIX_COMPRESSION_NONE, "Frames as they are", "none"},
      {GST_CUDA_MATRIX_COMPRESSION_BSLZ4, "Bitshuffle and LZ4: fast; h5py needs hdf5plugin",
       "bslz4"},
      {GST_CUDA_MATRIX_COMPRESSION_GZIP, "Slower, and read everywhere", "gzip"},
      {GST_CUDA_MATRIX_COMPRESSION_LZ4, "LZ4 without bitshuffle; h5py needs hdf5plugin", "lz4"},
      {0}};
  static gsize type;
  if (g_once_init_enter(&type))
    g_once_init_leave(&type, g_enum_register_static("GstCudaMatrixCompression", values));
  return type;
}

GstCudaMatrixHdf5Filter gst_cuda_matrix_compression_filter(GstCudaMatrixCompression compression,
                                                           guint cell_size) {
  if (compression == GST_CUDA_MATRIX_COMPRESSION_GZIP)
    return (GstCudaMatrixHdf5Filter){GZIP_FILTER, "deflate", 1, {GZIP_LEVEL}};
  if (compression == GST_CUDA_MATRIX_COMPRESSION_LZ4)
    return (GstCudaMatrixHdf5Filter){CM_FILTER_LZ4, "lz4", 1, {LZ4_BLOCK_SIZE}};
  /* The version of bitshuffle's format, the cell, the default block, the compressor. */
  return (GstCudaMatrixHdf5Filter){
      CM_FILTER_BITSHUFFLE, "bitshuffle", 5, {0, 3, cell_size, 0, CM_BITSHUFFLE_WITH_LZ4}};
}

GstCudaMatrixCompressor *gst_cuda_matrix_compressor_new(GstCudaMatrixCompression compression,
                                                        GError **error) {
  gboolean gzip = compression == GST_CUDA_MATRIX_COMPRESSION_GZIP;
  GstCudaMatrixCompressor compressor = {.compression = compression};
  gboolean is_built = FALSE;
#ifdef HAVE_DEFLATE
  compressor.deflate = gzip ? libdeflate_alloc_compressor(GZIP_LEVEL) : NULL;
  is_built |= compressor.deflate != NULL;
#endif
#ifdef HAVE_LZ4
  is_built |= !gzip;
#endif
  if (is_built)
    return g_memdup2(&compressor, sizeof compressor);
  (void)GST_CUDA_MATRIX_FAIL(error, CORE, DISABLED, "That compression needs a build with %s",
                             gzip ? "libdeflate" : "liblz4");
  return NULL;
}

void gst_cuda_matrix_compressor_free(GstCudaMatrixCompressor *compressor) {
#ifdef HAVE_DEFLATE
  libdeflate_free_compressor(compressor->deflate);
#endif
  g_free(compressor->result);
  g_free(compressor);
}

#ifdef HAVE_LZ4
/* A block that would not shrink is stored as it is. */
static gsize encode_lz4(const gchar *cells, gsize size, gchar *chunk) {
  gsize used = CM_CHUNK_HEADER_SIZE;
  GST_WRITE_UINT64_BE(chunk, size);
  GST_WRITE_UINT32_BE(chunk + 8, (guint32)MIN(size, LZ4_BLOCK_SIZE));
  for (gsize done = 0; done < size; done += LZ4_BLOCK_SIZE) {
    gchar *block = chunk + used + CM_BLOCK_LENGTH_SIZE;
    gint part = (gint)MIN(LZ4_BLOCK_SIZE, size - done);
    gint length = LZ4_compress_default(cells + done, block, part, part - 1);
    if (length == 0)
      memcpy(block, cells + done, (gsize)(length = part));
    memcpy(chunk + used, &(guint32){GUINT32_TO_BE((guint32)length)}, CM_BLOCK_LENGTH_SIZE);
    used += CM_BLOCK_LENGTH_SIZE + (gsize)length;
  }
  return used;
}
#endif

gconstpointer gst_cuda_matrix_compress(GstCudaMatrixCompressor *compressor, gconstpointer cells,
                                       guint cell_size, gsize *size, GError **error) {
  gsize room = cm_bslz4_bound(*size); /* above the others' worst case too */
  if (room > compressor->capacity) {
    g_free(compressor->result);
    compressor->result = g_try_malloc(room);
    compressor->capacity = compressor->result ? room : 0;
  }
  if (!compressor->result) {
    (void)GST_CUDA_MATRIX_FAIL(error, RESOURCE, NO_SPACE_LEFT,
                               "There is no memory to compress %zu bytes", *size);
    return NULL;
  }
#ifdef HAVE_DEFLATE
  if (compressor->deflate)
    *size = libdeflate_zlib_compress(compressor->deflate, cells, *size, compressor->result, room);
#endif
#ifdef HAVE_LZ4
  if (compressor->compression == GST_CUDA_MATRIX_COMPRESSION_BSLZ4)
    *size = cm_bslz4_encode(cells, *size, cell_size, compressor->result);
  if (compressor->compression == GST_CUDA_MATRIX_COMPRESSION_LZ4)
    *size = encode_lz4(cells, *size, compressor->result);
#endif
  return compressor->result;
}

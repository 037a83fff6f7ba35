#include "plugin/files/writers/compression.h"

#ifdef HAVE_DEFLATE
#include <libdeflate.h>
#endif

#include "caps/fail.h"
#include "plugin/files/bslz4.h"

/* A recording must keep up; on noisy frames, higher levels gain little. */
enum { GZIP_FILTER = 1, GZIP_LEVEL = 1 };

struct GstCudaMatrixCompressor {
  struct libdeflate_compressor *deflate; /* NULL for bslz4 */
  gpointer result;
  gsize capacity;
};

GType gst_cuda_matrix_compression_get_type(void) {
  static const GEnumValue values[] = {
      {GST_CUDA_MATRIX_COMPRESSION_NONE, "Frames as they are", "none"},
      {GST_CUDA_MATRIX_COMPRESSION_BSLZ4, "Bitshuffle and LZ4: fast; h5py needs hdf5plugin",
       "bslz4"},
      {GST_CUDA_MATRIX_COMPRESSION_GZIP, "Slower, and read everywhere", "gzip"},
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
  /* The version of bitshuffle's format, the cell, the default block, the compressor. */
  return (GstCudaMatrixHdf5Filter){GST_CUDA_MATRIX_BITSHUFFLE_FILTER,
                                   "bitshuffle",
                                   5,
                                   {0, 3, cell_size, 0, GST_CUDA_MATRIX_BITSHUFFLE_WITH_LZ4}};
}

GstCudaMatrixCompressor *gst_cuda_matrix_compressor_new(GstCudaMatrixCompression compression,
                                                        GError **error) {
  gboolean gzip = compression == GST_CUDA_MATRIX_COMPRESSION_GZIP;
#ifdef HAVE_DEFLATE
  if (gzip)
    return g_memdup2(&(GstCudaMatrixCompressor){.deflate = libdeflate_alloc_compressor(GZIP_LEVEL)},
                     sizeof(GstCudaMatrixCompressor));
#endif
#ifdef HAVE_LZ4
  if (!gzip)
    return g_new0(GstCudaMatrixCompressor, 1);
#endif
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

gconstpointer gst_cuda_matrix_compress(GstCudaMatrixCompressor *compressor, gconstpointer cells,
                                       guint cell_size, gsize *size, GError **error) {
  gsize room = *size + *size / 64 + 1024; /* above either library's worst case */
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
  if (!compressor->deflate)
    *size = gst_cuda_matrix_bslz4_encode(cells, *size, cell_size, compressor->result);
#endif
  return compressor->result;
}

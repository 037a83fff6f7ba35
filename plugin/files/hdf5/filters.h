/* The filters of a chunked dataset, undone without libhdf5, on any thread. */
#pragma once

#include <hdf5.h>

#include "plugin/files/chunks.h"

G_BEGIN_DECLS

enum { H5_FILTER_LZF = 32000, H5_FILTER_ZSTD = 32015, H5_MOST_PARAMETERS = 8 };

typedef struct {
  H5Z_filter_t id; /* 0 for none */
  guint32 bit;     /* set in the mask of a chunk for which it was skipped */
  guint parameters[H5_MOST_PARAMETERS];
} H5Filter;

/* In the order in which they were applied. */
typedef struct {
  H5Filter shuffle, compressor, checksum;
} H5Filters;

/* Whether this build can undo such a compressor. */
gboolean gst_cuda_matrix_h5_knows_compressor(H5Z_filter_t id);

gboolean gst_cuda_matrix_h5_is_bszstd(const H5Filter *filter);

/* Fills exactly `decoded_size` bytes. The status says what is wrong with "it". */
bool gst_cuda_matrix_h5_decompress(const H5Filter *compressor, const guint8 *bytes, gsize size,
                                   guint8 *cells, gsize decoded_size, CmStatus *status);

/* The size that a chunk of LZ4, zstd or bitshuffle says it decodes to; 0 where it does not. */
gsize gst_cuda_matrix_h5_stated_size(const H5Filter *compressor, const guint8 *bytes, gsize size);

/* FALSE where a dataset has other filters, or these in another order. */
gboolean gst_cuda_matrix_h5_filters_get(H5Filters *filters, hid_t creation);

/* These take a chunk's mask of skipped filters, which is its `tag`. */
gboolean gst_cuda_matrix_h5_filters_are_skipped(const H5Filters *filters, guint32 mask);
gboolean gst_cuda_matrix_h5_filters_encoding(const H5Filters *filters, guint32 mask,
                                             gsize cell_size, CmEncoding *encoding);
GstCudaMatrixCodec gst_cuda_matrix_h5_filters_codec(const H5Filters *filters);

G_END_DECLS

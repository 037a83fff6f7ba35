#include "plugin/files/hdf5/filters.h"

#include <lzf.h>
#include <string.h>
#ifdef HAVE_DEFLATE
#include <libdeflate.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "cpu/codec.h"

/* Bitshuffle's parameters, and the values of the last. */
enum { CELL_SIZE = 2, BLOCK_CELLS, COMPRESSOR };
enum { UNCOMPRESSED = 0, WITH_ZSTD = 3 };

enum { CHECKSUM_SIZE = 4 };

static guint64 read_big_endian(const guint8 *bytes, gsize size) {
  guint64 number = 0;
  for (gsize i = 0; i < size; i++)
    number = number << 8 | bytes[i];
  return number;
}

static bool fail_to_decode(CmStatus *status, const gchar *name) {
  return cm_fail(status, CM_ERROR_INPUT, "a chunk is not %s of the right size", name);
}

gboolean gst_cuda_matrix_h5_knows_compressor(H5Z_filter_t id) {
  switch (id) {
#ifdef HAVE_DEFLATE
  case H5Z_FILTER_DEFLATE:
#endif
#ifdef HAVE_ZSTD
  case H5_FILTER_ZSTD:
#endif
#ifdef HAVE_LZ4
  case CM_FILTER_BITSHUFFLE:
  case CM_FILTER_LZ4:
#endif
  case H5_FILTER_LZF:
    return TRUE;
  default:
    return FALSE;
  }
}

static bool undo_zstd(const guint8 *bytes, gsize size, guint8 *cells, gsize decoded_size,
                      CmStatus *status) {
#ifdef HAVE_ZSTD
  return ZSTD_decompress(cells, decoded_size, bytes, size) == decoded_size ||
         fail_to_decode(status, "zstd");
#else
  return cm_fail(status, CM_ERROR_DEVICE, "this build was made without libzstd");
#endif
}

static bool undo_gzip(const guint8 *bytes, gsize size, guint8 *cells, gsize decoded_size,
                      CmStatus *status) {
#ifdef HAVE_DEFLATE
  struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
  if (!inflater)
    return cm_fail(status, CM_ERROR_MEMORY, "there is no memory for libdeflate");
  enum libdeflate_result result =
      libdeflate_zlib_decompress(inflater, bytes, size, cells, decoded_size, NULL);
  libdeflate_free_decompressor(inflater);
  return result == LIBDEFLATE_SUCCESS || fail_to_decode(status, "gzip");
#else
  return cm_fail(status, CM_ERROR_DEVICE, "this build was made without libdeflate");
#endif
}

static inline void interleave_by(gsize group, const guint8 *restrict from, gsize count,
                                 guint8 *restrict to) {
  for (gsize i = 0; i < count; i++) {
    for (gsize j = 0; j < group; j++)
      to[i * group + j] = from[j * count + i];
  }
}

/* From the first byte of every cell, then the second, and so on; bytes past the last whole cell
 * stay last. Constant sizes let the compiler use vectors. */
static void interleave(gsize cell_size, const guint8 *from, gsize size, guint8 *to) {
  gsize count = size / cell_size;
  if (cell_size == 2)
    interleave_by(2, from, count, to);
  else if (cell_size == 4)
    interleave_by(4, from, count, to);
  else if (cell_size == 8)
    interleave_by(8, from, count, to);
  else
    interleave_by(cell_size, from, count, to);
  memcpy(to + count * cell_size, from + count * cell_size, size % cell_size);
}

/* `spare` is as large as the block, and may be `planes`. */
static void unshuffle_bits(const guint8 *planes, gsize size, gsize cell_size, guint8 *spare,
                           guint8 *cells) {
  gsize count = size / cell_size;
  for (gsize at = 0; at < size; at += count)
    interleave(8, planes + at, count, cells + at);
  for (gsize at = 0; at < size; at += 8) {
    guint64 square;
    memcpy(&square, cells + at, sizeof square);
    square = GUINT64_TO_LE(cm_transpose_bits(GUINT64_FROM_LE(square)));
    memcpy(spare + at, &square, sizeof square);
  }
  interleave(cell_size, spare, size, cells);
}

/* With zstd, blocks are framed as they are with LZ4. Uncompressed, they have no header or lengths.
 */
static bool undo_bitshuffle(const guint *parameters, const guint8 *bytes, gsize size, guint8 *cells,
                            gsize decoded_size, CmStatus *status) {
  gsize cell_size = parameters[CELL_SIZE], eight = 8 * cell_size, at = 0;
  gsize block =
      parameters[BLOCK_CELLS] ? parameters[BLOCK_CELLS] * cell_size : MAX(8192 / eight, 16) * eight;
  gboolean is_framed = parameters[COMPRESSOR] == WITH_ZSTD;
  if (is_framed ? size < CM_CHUNK_HEADER_SIZE || read_big_endian(bytes, 8) != decoded_size
                : size != decoded_size || parameters[COMPRESSOR] != UNCOMPRESSED)
    return fail_to_decode(status, "bitshuffle");
  if (is_framed) {
    block = read_big_endian(bytes + 8, 4);
    at = CM_CHUNK_HEADER_SIZE;
  }
  if (block == 0 || block % eight != 0)
    return fail_to_decode(status, "bitshuffle");
  gsize rest = decoded_size % eight, blocked = decoded_size - rest;
  g_autofree guint8 *spare = g_try_malloc(MIN(block, blocked) + 1);
  if (!spare)
    return cm_fail(status, CM_ERROR_MEMORY, "there is no memory for a block of bitshuffle");
  for (gsize done = 0; done < blocked; done += block) {
    gsize part = MIN(block, blocked - done), length = part;
    if (is_framed) {
      length =
          size - at < CM_BLOCK_LENGTH_SIZE ? 0 : read_big_endian(bytes + at, CM_BLOCK_LENGTH_SIZE);
      at += CM_BLOCK_LENGTH_SIZE;
      if (length == 0 || length > size - at)
        return fail_to_decode(status, "bitshuffle");
      if (!undo_zstd(bytes + at, length, spare, part, status))
        return false;
    }
    unshuffle_bits(is_framed ? spare : bytes + at, part, cell_size, spare, cells + done);
    at += length;
  }
  if (size - at != rest)
    return fail_to_decode(status, "bitshuffle");
  memcpy(cells + blocked, bytes + at, rest);
  return true;
}

static gboolean is_bslz4(const H5Filter *filter) {
  return filter->id == CM_FILTER_BITSHUFFLE &&
         filter->parameters[COMPRESSOR] == CM_BITSHUFFLE_WITH_LZ4;
}

gboolean gst_cuda_matrix_h5_is_bszstd(const H5Filter *filter) {
  return filter->id == CM_FILTER_BITSHUFFLE && filter->parameters[COMPRESSOR] == WITH_ZSTD;
}

bool gst_cuda_matrix_h5_decompress(const H5Filter *compressor, const guint8 *bytes, gsize size,
                                   guint8 *cells, gsize decoded_size, CmStatus *status) {
  guint cell_size = compressor->parameters[CELL_SIZE];
  CmCoding coding = {CM_ENCODING_LZ4, 1, .width = (gint64)decoded_size, .height = 1};
  switch (compressor->id) {
  case H5Z_FILTER_DEFLATE:
    return undo_gzip(bytes, size, cells, decoded_size, status);
  case H5_FILTER_ZSTD:
    return undo_zstd(bytes, size, cells, decoded_size, status);
  case H5_FILTER_LZF:
    return (size > 0 && size <= G_MAXUINT && decoded_size <= G_MAXUINT &&
            lzf_decompress(bytes, (guint)size, cells, (guint)decoded_size) == decoded_size) ||
           fail_to_decode(status, "lzf");
  case CM_FILTER_LZ4:
    return cm_decode_chunk(&coding, bytes, size, cells, status);
  default:
    if (cell_size == 0 || cell_size > G_MAXUINT16 || decoded_size % cell_size != 0)
      return fail_to_decode(status, "bitshuffle");
    coding = (CmCoding){CM_ENCODING_BSLZ4, (gint)cell_size, coding.width / cell_size, .height = 1};
    return is_bslz4(compressor)
               ? cm_decode_chunk(&coding, bytes, size, cells, status)
               : undo_bitshuffle(compressor->parameters, bytes, size, cells, decoded_size, status);
  }
}

gsize gst_cuda_matrix_h5_stated_size(const H5Filter *compressor, const guint8 *bytes, gsize size) {
  guint64 stated = size;
  if (compressor->id == CM_FILTER_LZ4 || is_bslz4(compressor))
    stated = (guint64)cm_chunk_decoded_size(bytes, (gint64)size);
#ifdef HAVE_ZSTD
  else if (compressor->id == H5_FILTER_ZSTD)
    stated = ZSTD_getFrameContentSize(bytes, size);
#endif
  else if (gst_cuda_matrix_h5_is_bszstd(compressor))
    stated = size < CM_CHUNK_HEADER_SIZE ? 0 : read_big_endian(bytes, 8);
  return stated <= G_MAXUINT32 ? stated : 0;
}

gboolean gst_cuda_matrix_h5_filters_get(H5Filters *filters, hid_t creation) {
  H5Filter *stages[] = {&filters->shuffle, &filters->compressor, &filters->checksum};
  *filters = (H5Filters){0};
  for (gint i = 0, next = 0; i < H5Pget_nfilters(creation); i++) {
    H5Filter filter = {.bit = 1U << i};
    gsize n_parameters = H5_MOST_PARAMETERS;
    filter.id =
        H5Pget_filter2(creation, (guint)i, NULL, &n_parameters, filter.parameters, 0, NULL, NULL);
    gint stage = filter.id == H5Z_FILTER_SHUFFLE && filter.parameters[0] > 0 ? 0
                 : gst_cuda_matrix_h5_knows_compressor(filter.id)            ? 1
                 : filter.id == H5Z_FILTER_FLETCHER32                        ? 2
                                                                             : -1;
    if (stage < next)
      return FALSE;
    *stages[stage] = filter;
    next = stage + 1;
  }
  return TRUE;
}

static gboolean was_applied(const H5Filter *filter, guint32 mask) {
  return (filter->bit & ~mask) != 0;
}

gboolean gst_cuda_matrix_h5_filters_are_skipped(const H5Filters *filters, guint32 mask) {
  return !was_applied(&filters->shuffle, mask) && !was_applied(&filters->compressor, mask) &&
         !was_applied(&filters->checksum, mask);
}

gboolean gst_cuda_matrix_h5_filters_encoding(const H5Filters *filters, guint32 mask,
                                             gsize cell_size, CmEncoding *encoding) {
  const H5Filter *compressor = &filters->compressor;
  *encoding = compressor->id == CM_FILTER_LZ4 ? CM_ENCODING_LZ4 : CM_ENCODING_BSLZ4;
  return was_applied(compressor, mask) &&
         gst_cuda_matrix_h5_filters_are_skipped(filters, mask | compressor->bit) &&
         (compressor->id == CM_FILTER_LZ4 ||
          (is_bslz4(compressor) && compressor->parameters[CELL_SIZE] == cell_size));
}

/* Fletcher's two sums of big-endian pairs of bytes, in which 65535 is 0. Before 1.6.3, libhdf5 took
 * the pairs as little-endian, which swaps the bytes of each sum. */
static gboolean has_right_checksum(const guint8 *bytes, gsize size) {
  enum { MODULUS = 65535, STRETCH = 1 << 20 };
  guint64 low = 0, high = 0;
  for (gsize at = 0; at < size; low %= MODULUS, high %= MODULUS) {
    for (gsize end = MIN(at + STRETCH, size); at < end; at += 2) {
      low += (guint64)(bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0));
      high += low;
    }
  }
  guint16 sums[2];
  memcpy(sums, bytes + size, sizeof sums);
  return (GUINT16_FROM_LE(sums[0]) % MODULUS == low &&
          GUINT16_FROM_LE(sums[1]) % MODULUS == high) ||
         (GUINT16_FROM_BE(sums[0]) % MODULUS == low && GUINT16_FROM_BE(sums[1]) % MODULUS == high);
}

static bool decode(gpointer data, const GstCudaMatrixDecoding *decoding, CmStatus *status) {
  const H5Filters *filters = data;
  const GstCudaMatrixChunk *chunk = decoding->chunk;
  const guint8 *bytes = decoding->bytes;
  gsize size = chunk->size;
  gboolean is_shuffled = was_applied(&filters->shuffle, chunk->tag);
  if (was_applied(&filters->checksum, chunk->tag)) {
    if (size < CHECKSUM_SIZE || !has_right_checksum(bytes, size - CHECKSUM_SIZE))
      return cm_fail(status, CM_ERROR_INPUT, "a chunk has a wrong checksum");
    size -= CHECKSUM_SIZE;
  }
  if (was_applied(&filters->compressor, chunk->tag)) {
    guint8 *to = is_shuffled ? decoding->spare : decoding->cells;
    if (!gst_cuda_matrix_h5_decompress(&filters->compressor, bytes, size, to, chunk->decoded_size,
                                       status))
      return false;
    bytes = to;
  } else if (size != chunk->decoded_size) {
    return cm_fail(status, CM_ERROR_INPUT, "a chunk has %zu bytes for cells of %zu", size,
                   chunk->decoded_size);
  }
  if (is_shuffled)
    interleave(filters->shuffle.parameters[0], bytes, chunk->decoded_size, decoding->cells);
  else if (bytes != decoding->cells)
    memcpy(decoding->cells, bytes, size);
  return true;
}

GstCudaMatrixCodec gst_cuda_matrix_h5_filters_codec(const H5Filters *filters) {
  return (GstCudaMatrixCodec){decode, g_memdup2(filters, sizeof *filters), g_free,
                              filters->shuffle.id && filters->compressor.id};
}

/* Frames as detectors and cameras send them: compressed, or with their pixels packed.
 *
 * A chunk of LZ4 is its decoded size (8 bytes) and its block size (4), then for each block a length
 * (4) and LZ4's bytes; the numbers are big-endian. With bitshuffle, a block of n cells decodes to a
 * plane of n / 8 bytes for each bit of a cell, and the last 0 to 7 cells follow the blocks as they
 * are. Without it, a block whose length is its decoded size is not compressed. */
#pragma once

#include "caps/operation.h"
#include "caps/status.h"

CM_BEGIN_DECLS

typedef enum {
  CM_ENCODING_BSLZ4, /* a chunk of HDF5's filter 32008, with LZ4 */
  CM_ENCODING_LZ4,   /* a chunk of its filter 32004 */
  CM_ENCODING_MONO10P,
  CM_ENCODING_MONO12P,
  CM_ENCODING_MONO10PACKED,
  CM_ENCODING_MONO12PACKED,
  CM_ENCODING_Y10P,
  CM_ENCODING_Y12P,
  CM_ENCODINGS,
} CmEncoding;

/* HDF5's numbers for the filters, and the fifth parameter of bitshuffle that stands for LZ4. */
enum { CM_FILTER_BITSHUFFLE = 32008, CM_FILTER_LZ4 = 32004, CM_BITSHUFFLE_WITH_LZ4 = 2 };

enum { CM_CHUNK_HEADER_SIZE = 12, CM_BLOCK_LENGTH_SIZE = 4 };

/* What encoded bytes stand for: cells with no gap between their rows. */
typedef struct {
  CmEncoding encoding;
  int cell_size; /* 2 for packed pixels */
  int64_t width, height;
  int64_t stride; /* of the encoded rows of packed pixels; 0 where the frame is one long row */
} CmCoding;

/* cm_decode_plan() fills the first four, and the rest is in the back end's memory. The results are
 * complete once the lane has been waited for. The job keeps nothing in the lane, so another
 * operation's may follow it there at once. */
typedef struct {
  CmCoding coding;
  int64_t size;                 /* of the encoded bytes */
  int64_t block_size, n_blocks; /* the last block may be shorter; packed pixels have none */

  const uint8_t *from;    /* aligned to 16 bytes on a GPU */
  const uint32_t *starts; /* from cm_decode_index() */
  uint8_t *to;            /* aligned to 16 bytes on a GPU */
  uint8_t *planes;        /* cm_decode_planes_size() bytes, on a GPU */
  uint32_t *damaged;      /* may be pinned: set to 1 where a block is damaged, else left alone */
} CmDecodeJob;

extern const CmOperationInfo cm_decode_operation;

const char *cm_encoding_name(CmEncoding encoding);

CM_SHARED bool cm_encoding_is_packed(CmEncoding encoding) {
  return encoding >= CM_ENCODING_MONO10P;
}

CM_SHARED int64_t cm_decoded_size(const CmCoding *coding) {
  return coding->width * coding->height * coding->cell_size;
}

/* The bytes that hold so many packed pixels. */
int64_t cm_packed_size(CmEncoding encoding, int64_t pixels);

/* The decoded size that a chunk states; 0 where that is more than LZ4 can pack into it. */
int64_t cm_chunk_decoded_size(const uint8_t *chunk, int64_t size);

/* Starts a job from bytes on the host, and checks their size and header. */
bool cm_decode_plan(CmDecodeJob *job, const CmCoding *coding, const uint8_t *bytes, int64_t size,
                    CmStatus *status);

/* Finds where each block's length stands, and then where the blocks end: n_blocks + 1 offsets.
 * Checks that they fill the bytes. */
bool cm_decode_index(const CmDecodeJob *job, const uint8_t *bytes, uint32_t *starts,
                     CmStatus *status);

/* What a job's `damaged` means. Returns false. */
bool cm_decode_fail(CmStatus *status);

/* The decoded bytes that lie in blocks. */
CM_SHARED int64_t cm_blocked_size(const CmCoding *coding) {
  int64_t size = cm_decoded_size(coding);
  return coding->encoding == CM_ENCODING_BSLZ4 ? size - size % (8 * (int64_t)coding->cell_size)
                                               : size;
}

CM_SHARED int64_t cm_block_decoded_size(const CmDecodeJob *job, int64_t block) {
  int64_t rest = cm_blocked_size(&job->coding) - block * job->block_size;
  return rest < job->block_size ? rest : job->block_size;
}

/* The most bytes that LZ4 makes of a block. */
CM_SHARED int64_t cm_lz4_bound(int64_t size) {
  return size + size / 255 + 16;
}

/* LZ4 ends a block with 5 literals or more, and starts no match in its last 12 bytes. */
enum { CM_LZ4_LEAST_MATCH = 4, CM_LZ4_LAST_LITERALS = 5, CM_LZ4_MATCH_MARGIN = 12 };

/* A GPU decodes blocks up to this size in its shared memory, and larger ones by way of `planes`. */
enum { CM_LARGEST_SHARED_BLOCK = 16 << 10 };

static inline int64_t cm_decode_planes_size(const CmDecodeJob *job) {
  bool needed =
      job->coding.encoding == CM_ENCODING_BSLZ4 && job->block_size > CM_LARGEST_SHARED_BLOCK;
  return needed ? cm_blocked_size(&job->coding) : 0;
}

/* Mirrors 8 bytes as a matrix of 8 x 8 bits, by swapping ever larger squares. */
static inline uint64_t cm_transpose_bits(uint64_t x) {
  uint64_t swapped = (x ^ x >> 7) & 0x00AA00AA00AA00AA;
  x ^= swapped ^ swapped << 7;
  swapped = (x ^ x >> 14) & 0x0000CCCC0000CCCC;
  x ^= swapped ^ swapped << 14;
  swapped = (x ^ x >> 28) & 0x00000000F0F0F0F0;
  return x ^ swapped ^ swapped << 28;
}

/* Pixel `x` of a row of packed pixels. */
CM_SHARED uint16_t cm_unpack_pixel(CmEncoding encoding, const uint8_t *row, int64_t x) {
  const uint8_t *pair = row + x / 2 * 3, *four = row + x / 4 * 5;
  int odd = (int)(x & 1), place = (int)(x & 3);
  switch (encoding) {
  case CM_ENCODING_MONO10P:
    return (four[place] | four[place + 1] << 8) >> 2 * place & 0x3ff;
  case CM_ENCODING_MONO12P:
    return (pair[odd] | pair[odd + 1] << 8) >> 4 * odd & 0xfff;
  case CM_ENCODING_MONO10PACKED:
    return pair[odd ? 2 : 0] << 2 | (pair[1] >> 4 * odd & 3);
  case CM_ENCODING_MONO12PACKED:
    return pair[odd ? 2 : 0] << 4 | (pair[1] >> 4 * odd & 15);
  case CM_ENCODING_Y10P:
    return four[place] << 2 | (four[4] >> 2 * place & 3);
  default:
    return pair[odd] << 4 | (pair[2] >> 4 * odd & 15);
  }
}

CM_END_DECLS

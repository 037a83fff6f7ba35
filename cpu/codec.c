#include "cpu/codec.h"

#include <endian.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { BLOCK_SIZE = 8192 };

static void put_number(uint8_t *bytes, size_t size, uint64_t number) {
  for (size_t i = size; i-- > 0; number >>= 8)
    bytes[i] = (uint8_t)number;
}

/* Mirrors each 8 bytes as a matrix of 8 x 8 bits, by swapping ever larger squares. */
static void transpose_bits(uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i += 8) {
    uint64_t x;
    memcpy(&x, bytes + i, sizeof x);
    x = le64toh(x);
    uint64_t swapped = (x ^ x >> 7) & 0x00AA00AA00AA00AA;
    x ^= swapped ^ swapped << 7;
    swapped = (x ^ x >> 14) & 0x0000CCCC0000CCCC;
    x ^= swapped ^ swapped << 14;
    swapped = (x ^ x >> 28) & 0x00000000F0F0F0F0;
    x = htole64(x ^ swapped ^ swapped << 28);
    memcpy(bytes + i, &x, sizeof x);
  }
}

static inline void regroup_by(size_t group, bool back, const uint8_t *restrict from, size_t size,
                              uint8_t *restrict to) {
  size_t count = size / group;
  for (size_t i = 0; !back && i < count; i++) {
    for (size_t j = 0; j < group; j++)
      to[j * count + i] = from[i * group + j];
  }
  for (size_t i = 0; back && i < count; i++) {
    for (size_t j = 0; j < group; j++)
      to[i * group + j] = from[j * count + i];
  }
}

/* Puts the first byte of every group together, then the second, and so on; or undoes that. Constant
 * sizes let the compiler use vectors. */
static void regroup(size_t group, bool back, const uint8_t *from, size_t size, uint8_t *to) {
  if (group == 1)
    memcpy(to, from, size);
  else if (group == 2)
    regroup_by(2, back, from, size, to);
  else if (group == 4)
    regroup_by(4, back, from, size, to);
  else if (group == 8)
    regroup_by(8, back, from, size, to);
  else
    regroup_by(group, back, from, size, to);
}

static void shuffle(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *planes) {
  uint8_t bytes[BLOCK_SIZE];
  size_t count = size / cell_size;
  regroup(cell_size, false, cells, size, bytes);
  transpose_bits(bytes, size);
  for (size_t at = 0; at < size; at += count)
    regroup(8, false, bytes + at, count, planes + at);
}

/* Overwrites the planes. */
static void unshuffle(uint8_t *planes, size_t size, size_t cell_size, uint8_t *cells) {
  size_t count = size / cell_size;
  for (size_t at = 0; at < size; at += count)
    regroup(8, true, planes + at, count, cells + at);
  transpose_bits(cells, size);
  memcpy(planes, cells, size);
  regroup(cell_size, true, planes, size, cells);
}

size_t cm_bslz4_encode(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *chunk) {
  size_t rest = size % (8 * cell_size), used = CM_CHUNK_HEADER_SIZE;
  uint8_t planes[BLOCK_SIZE];
  put_number(chunk, 8, size);
  put_number(chunk + 8, 4, BLOCK_SIZE);
  for (size_t done = 0; done < size - rest; done += BLOCK_SIZE) {
    int block = (int)MIN(BLOCK_SIZE, size - rest - done);
    shuffle(cells + done, (size_t)block, cell_size, planes);
    int length =
        LZ4_compress_default((const char *)planes, (char *)chunk + used + CM_BLOCK_LENGTH_SIZE,
                             block, LZ4_COMPRESSBOUND(block));
    put_number(chunk + used, CM_BLOCK_LENGTH_SIZE, (uint64_t)length);
    used += CM_BLOCK_LENGTH_SIZE + (size_t)length;
  }
  memcpy(chunk + used, cells + size - rest, rest);
  return used + rest;
}

static bool decode_block(const CmDecodeJob *job, int64_t block, uint8_t *planes) {
  const uint8_t *from = job->from + job->starts[block] + CM_BLOCK_LENGTH_SIZE;
  int length = (int)(job->from + job->starts[block + 1] - from);
  int size = (int)cm_block_decoded_size(job, block);
  uint8_t *to = job->to + block * job->block_size;
  bool shuffled = job->coding.encoding == CM_ENCODING_BSLZ4;
  if (!shuffled && length == size)
    return memcpy(to, from, (size_t)size);
  if (LZ4_decompress_safe((const char *)from, (char *)(shuffled ? planes : to), length, size) !=
      size)
    return false;
  if (shuffled)
    unshuffle(planes, (size_t)size, (size_t)job->coding.cell_size, to);
  return true;
}

bool cm_decode_chunk(const CmCoding *coding, const uint8_t *bytes, size_t size, uint8_t *cells,
                     CmStatus *status) {
  CmDecodeJob job;
  if (!cm_decode_plan(&job, coding, bytes, (int64_t)size, status))
    return false;
  uint32_t *starts = malloc((size_t)(job.n_blocks + 1) * sizeof *starts);
  uint8_t *planes = malloc((size_t)job.block_size + 1);
  job.from = bytes;
  job.starts = starts;
  job.to = cells;
  bool sound = starts && planes ? cm_decode_index(&job, bytes, starts, status)
                                : cm_fail(status, CM_ERROR_MEMORY, "out of host memory");
  for (int64_t block = 0; sound && block < job.n_blocks; block++)
    sound = decode_block(&job, block, planes) || cm_decode_fail(status);
  if (sound)
    memcpy(cells + cm_blocked_size(coding), bytes + starts[job.n_blocks],
           size - starts[job.n_blocks]);
  free(starts);
  free(planes);
  return sound;
}

#include "cpu/codec.h"

#include <endian.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_LZ4
#include <lz4.h>
#endif

#include "cpu/operations.h"

#ifdef HAVE_LZ4
enum { BLOCK_SIZE = 8192 };

static void put_number(uint8_t *bytes, size_t size, uint64_t number) {
  for (size_t i = size; i-- > 0; number >>= 8)
    bytes[i] = (uint8_t)number;
}

static inline void regroup_by(size_t group, const uint8_t *restrict from, size_t size,
                              uint8_t *restrict to) {
  size_t count = size / group;
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < group; j++)
      to[j * count + i] = from[i * group + j];
  }
}

/* Puts the first byte of every group together, then the second, and so on. Constant sizes let the
 * compiler use vectors. */
static void regroup(size_t group, const uint8_t *from, size_t size, uint8_t *to) {
  if (group == 1)
    memcpy(to, from, size);
  else if (group == 2)
    regroup_by(2, from, size, to);
  else if (group == 4)
    regroup_by(4, from, size, to);
  else
    regroup_by(8, from, size, to);
}

static void shuffle(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *planes) {
  uint64_t squares[BLOCK_SIZE / 8] = {0};
  size_t count = size / cell_size;
  regroup(cell_size, cells, size, (uint8_t *)squares);
  for (size_t i = 0; i < size / 8; i++)
    squares[i] = htole64(cm_transpose_bits(le64toh(squares[i])));
  for (size_t at = 0; at < size; at += count)
    regroup(8, (uint8_t *)squares + at, count, planes + at);
}

size_t cm_bslz4_encode(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *chunk) {
  size_t rest = size % (8 * cell_size), used = CM_CHUNK_HEADER_SIZE;
  uint8_t planes[BLOCK_SIZE];
  put_number(chunk, 8, size);
  put_number(chunk + 8, 4, BLOCK_SIZE);
  for (size_t done = 0; done < size - rest; done += BLOCK_SIZE) {
    int block = (int)cm_min(BLOCK_SIZE, (int64_t)(size - rest - done));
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

static bool can_decode(CmEncoding encoding, CmStatus *status) {
  return true;
}
#else
size_t cm_bslz4_encode(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *chunk) {
  return 0;
}

static bool can_decode(CmEncoding encoding, CmStatus *status) {
  return cm_encoding_is_packed(encoding) ||
         cm_fail(status, CM_ERROR_DEVICE,
                 "this build cannot read %s, since it was made without "
                 "liblz4",
                 cm_encoding_name(encoding));
}
#endif

/* Asking the processor takes longer than a small chunk does. */
static const CmLevel *chosen_level(CmStatus *status) {
  static _Atomic(const CmLevel *) level;
  if (!level)
    level = cm_level_choose(status);
  return level;
}

static bool run_here(CmDecodeJob *job, CmStatus *status) {
  const CmLevel *level = chosen_level(status);
  if (!level)
    return false;
  CmWorkspace workspace = {0};
  uint32_t damaged = 0;
  job->damaged = &damaged;
  bool ran = cm_cpu_decode(&(CmExecutor){level->routines, NULL, 1, &workspace}, job);
  job->damaged = NULL;
  cm_workspace_clear(&workspace);
  return ran ? !damaged || cm_decode_fail(status)
             : cm_fail(status, CM_ERROR_MEMORY, "out of host memory for a block of LZ4");
}

bool cm_decode_chunk(const CmCoding *coding, const uint8_t *bytes, size_t size, uint8_t *cells,
                     CmStatus *status) {
  CmDecodeJob job;
  if (!cm_decode_prepare(&job, coding, bytes, size, status))
    return false;
  job.to = cells;
  bool decoded = run_here(&job, status);
  free((void *)job.starts);
  return decoded;
}

bool cm_decode_prepare(CmDecodeJob *job, const CmCoding *coding, const uint8_t *bytes, size_t size,
                       CmStatus *status) {
  if (!cm_decode_plan(job, coding, bytes, (int64_t)size, status) ||
      !can_decode(coding->encoding, status))
    return false;
  uint32_t *starts = malloc((size_t)(job->n_blocks + 1) * sizeof *starts);
  if (!starts)
    return cm_fail(status, CM_ERROR_MEMORY, "out of host memory for the index of a chunk");
  if (!cm_decode_index(job, bytes, starts, status)) {
    free(starts);
    return false;
  }
  job->from = bytes;
  job->starts = starts;
  return true;
}

#include <stdatomic.h>
#include <string.h>
#ifdef HAVE_LZ4
#include <lz4.h>
#endif

#include "cpu/operations.h"

enum { PIECE_BYTES = 128 << 10, PIECE_PIXELS = PIECE_BYTES / 2, EXTENDED = 15 };

typedef struct {
  const CmExecutor *executor;
  const CmDecodeJob *job;
  int64_t step;       /* the blocks, or the rows, of a piece */
  int64_t row_length; /* packed pixels only */
  atomic_bool damaged, out_of_memory;
} Work;

#ifdef HAVE_LZ4
/* Adds the bytes that extend a length. Where they run out, `at` ends past `end`. */
static int64_t extension(const uint8_t *bytes, int64_t *at, int64_t end) {
  int64_t sum = 0;
  while ((*at)++ < end) {
    sum += bytes[*at - 1];
    if (bytes[*at - 1] != 255)
      break;
  }
  return sum;
}

/* liblz4 is safe on any bytes, but makes zeros of an offset of 0, and enforces the rules for a
 * block's end only on some of its paths. So the format's rules are checked here, as on a GPU. */
static bool keeps_the_rules(const uint8_t *bytes, int64_t length, int64_t size) {
  for (int64_t at = 0, written = 0; at < length;) {
    int token = bytes[at++];
    int64_t literals = token >> 4, match = (token & 15) + CM_LZ4_LEAST_MATCH;
    if (literals == EXTENDED)
      literals += extension(bytes, &at, length);
    at += literals;
    written += literals;
    if (at + 2 > length)
      return at == length && written == size;
    int offset = bytes[at] | bytes[at + 1] << 8;
    at += 2;
    if ((token & 15) == EXTENDED)
      match += extension(bytes, &at, length);
    if (offset == 0 || offset > written || written + CM_LZ4_MATCH_MARGIN > size ||
        written + match + CM_LZ4_LAST_LITERALS > size)
      return false;
    written += match;
  }
  return false;
}

static bool decompress(const uint8_t *from, int length, uint8_t *to, int size) {
  return keeps_the_rules(from, length, size) &&
         LZ4_decompress_safe((const char *)from, (char *)to, length, size) == size;
}
#else
static bool decompress(const uint8_t *from, int length, uint8_t *to, int size) {
  return false;
}
#endif

/* `planes` is NULL without bitshuffle. */
static bool decode_block(const Work *work, int64_t block, uint8_t *planes) {
  const CmDecodeJob *job = work->job;
  const uint8_t *from = job->from + job->starts[block] + CM_BLOCK_LENGTH_SIZE;
  uint8_t *to = job->to + block * job->block_size;
  int length = (int)(job->from + job->starts[block + 1] - from);
  int size = (int)cm_block_decoded_size(job, block), cell_size = job->coding.cell_size;
  if (!planes && length == size)
    memcpy(to, from, (size_t)size);
  else if (!decompress(from, length, planes ? planes : to, size))
    return false;
  if (planes)
    work->executor->routines->unshuffle(planes, size / 8 / cell_size, cell_size, to);
  return true;
}

static void decode_blocks(void *data, int64_t piece, int thread) {
  Work *work = data;
  const CmDecodeJob *job = work->job;
  uint8_t *planes = NULL;
  if (job->coding.encoding == CM_ENCODING_BSLZ4) {
    CmExecutor alone = {.workspaces = &work->executor->workspaces[thread]};
    planes = cm_scratch(&alone, CM_SCRATCH_SPARE_KEYS, (size_t)job->block_size);
    if (!planes) {
      work->out_of_memory = true;
      return;
    }
  }
  int64_t end = cm_min((piece + 1) * work->step, job->n_blocks);
  for (int64_t block = piece * work->step; block < end; block++) {
    if (!decode_block(work, block, planes))
      work->damaged = true;
  }
}

static void unpack_rows(void *data, int64_t piece, int thread) {
  const Work *work = data;
  const CmCoding *coding = &work->job->coding;
  int64_t length = work->row_length, count = coding->width * coding->height;
  int64_t stride = coding->stride ? coding->stride : cm_packed_size(coding->encoding, length);
  for (int64_t y = piece * work->step; y < (piece + 1) * work->step && y * length < count; y++)
    work->executor->routines->unpack(coding->encoding, work->job->from + y * stride,
                                     cm_min(length, count - y * length),
                                     (uint16_t *)work->job->to + y * length);
}

bool cm_cpu_decode(const CmExecutor *executor, const CmDecodeJob *job) {
  const CmCoding *coding = &job->coding;
  int64_t size = cm_decoded_size(coding);
  Work work = {.executor = executor, .job = job};
  if (cm_encoding_is_packed(coding->encoding)) {
    work.row_length = coding->stride ? coding->width : PIECE_PIXELS; /* one long row is cut up */
    work.step = cm_max(PIECE_PIXELS / work.row_length, 1);
    int64_t piece_size = 2 * work.step * work.row_length;
    cm_parallel_for(executor, size, (size + piece_size - 1) / piece_size, unpack_rows, &work);
    return true;
  }
  work.step = cm_max(PIECE_BYTES / cm_max(job->block_size, 1), 1);
  cm_parallel_for(executor, 4 * size, (job->n_blocks + work.step - 1) / work.step, decode_blocks,
                  &work);
  int64_t blocked = cm_blocked_size(coding);
  memcpy(job->to + blocked, job->from + job->starts[job->n_blocks], (size_t)(size - blocked));
  if (work.damaged)
    *job->damaged = 1;
  return !work.out_of_memory;
}

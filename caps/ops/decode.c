#include "caps/ops/decode.h"

#include <inttypes.h>

enum {
  MOST_GROWTH = 255,          /* a byte of LZ4 stands for at most this many */
  LARGEST_BLOCK = 0x7E000000, /* LZ4's own limit */
  SCOUTS = 16,
  SCOUTED_CHUNK = 1 << 20, /* and larger */
  SCOUTED_BLOCK = 8192,    /* and smaller */
};

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmDecodeJob *job = data;
  spans[0] = (CmSpan){job->from, job->size, 0, 16};
  spans[1] = (CmSpan){job->to, cm_decoded_size(&job->coding), 0, 16};
  spans[2] = (CmSpan){job->starts, (job->n_blocks + 1) * (int64_t)sizeof *job->starts, 0, 4};
  spans[3] = (CmSpan){job->planes, cm_decode_planes_size(job), 0, 16};
}

const CmOperationInfo cm_decode_operation = {
    .name = "decode",
    .job_size = sizeof(CmDecodeJob),
    .device_spans = list_spans,
};

const char *cm_encoding_name(CmEncoding encoding) {
  static const char *const names[CM_ENCODINGS] = {
      "bslz4", "lz4", "mono10p", "mono12p", "mono10packed", "mono12packed", "y10p", "y12p"};
  return names[encoding];
}

int64_t cm_packed_size(CmEncoding encoding, int64_t pixels) {
  switch (encoding) {
  case CM_ENCODING_MONO10P:
    return (pixels * 10 + 7) / 8;
  case CM_ENCODING_Y10P:
    return (pixels + 3) / 4 * 5;
  case CM_ENCODING_Y12P:
    return (pixels + 1) / 2 * 3;
  default:
    return (pixels * 12 + 7) / 8;
  }
}

static uint32_t big_endian(const uint8_t *bytes) {
  return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static uint64_t stated_size(const uint8_t *chunk) {
  return (uint64_t)big_endian(chunk) << 32 | big_endian(chunk + 4);
}

int64_t cm_chunk_decoded_size(const uint8_t *chunk, int64_t size) {
  uint64_t stated = size < CM_CHUNK_HEADER_SIZE ? 0 : stated_size(chunk);
  return stated / MOST_GROWTH <= (uint64_t)size ? (int64_t)stated : 0;
}

static bool plan_packed(const CmDecodeJob *job, CmStatus *status) {
  const CmCoding *coding = &job->coding;
  int64_t row = cm_packed_size(coding->encoding, coding->width);
  if (coding->stride && coding->stride < row)
    return cm_fail(status, CM_ERROR_INPUT,
                   "its rows are %" PRId64 " bytes apart, but need %" PRId64, coding->stride, row);
  int64_t needed = coding->stride
                       ? coding->stride * (coding->height - 1) + row
                       : cm_packed_size(coding->encoding, coding->width * coding->height);
  return job->size >= needed ||
         cm_fail(status, CM_ERROR_INPUT, "it has %" PRId64 " bytes, but needs %" PRId64, job->size,
                 needed);
}

static bool plan_blocks(CmDecodeJob *job, const uint8_t *chunk, CmStatus *status) {
  int64_t expected = cm_decoded_size(&job->coding), blocked = cm_blocked_size(&job->coding);
  if (job->size < CM_CHUNK_HEADER_SIZE || job->size > UINT32_MAX)
    return cm_fail(status, CM_ERROR_INPUT, "it has %" PRId64 " bytes, and a chunk has 12 to 4 GiB",
                   job->size);
  if (stated_size(chunk) != (uint64_t)expected)
    return cm_fail(status, CM_ERROR_INPUT,
                   "it says that it decodes to %" PRIu64 " bytes, but %" PRId64 " are expected",
                   stated_size(chunk), expected);
  int64_t stated = big_endian(chunk + 8);
  int64_t unit = job->coding.encoding == CM_ENCODING_BSLZ4 ? 8 * job->coding.cell_size : 1;
  job->block_size = stated < blocked ? stated : blocked;
  if (stated == 0 || stated % unit != 0 || job->block_size > LARGEST_BLOCK)
    return cm_fail(status, CM_ERROR_INPUT, "it cannot have blocks of %" PRId64 " bytes", stated);
  job->n_blocks = (blocked + stated - 1) / stated;
  return (job->n_blocks <= job->size / CM_BLOCK_LENGTH_SIZE &&
          expected / MOST_GROWTH <= job->size) ||
         cm_fail(status, CM_ERROR_INPUT, "its %" PRId64 " bytes are too few for its blocks",
                 job->size);
}

bool cm_decode_plan(CmDecodeJob *job, const CmCoding *coding, const uint8_t *bytes, int64_t size,
                    CmStatus *status) {
  *job = (CmDecodeJob){.coding = *coding, .size = size};
  return cm_encoding_is_packed(coding->encoding) ? plan_packed(job, status)
                                                 : plan_blocks(job, bytes, status);
}

/* Where the next length would stand if one stood at `at`; 0 where none can. */
static int64_t hop(const CmDecodeJob *job, const uint8_t *bytes, int64_t at) {
  int64_t length = at + CM_BLOCK_LENGTH_SIZE <= job->size ? big_endian(bytes + at) : 0;
  bool likely = length > job->block_size / MOST_GROWTH && length <= cm_lz4_bound(job->block_size);
  return likely ? at + CM_BLOCK_LENGTH_SIZE + length : 0;
}

static int64_t guess_a_start(const CmDecodeJob *job, const uint8_t *bytes, int64_t at) {
  for (int64_t end = at + SCOUTED_BLOCK; at < end; at++) {
    int64_t next = at;
    for (int hops = 0; next && hops < 3; hops++)
      next = hop(job, bytes, next);
    if (next)
      return at;
  }
  return 0;
}

/* Each length tells where the next is, so each would be a wait for memory. This only brings them
 * into the cache: scouts guess a length in each part of the chunk, and walk on side by side. */
static void scout(const CmDecodeJob *job, const uint8_t *bytes) {
  int64_t places[SCOUTS], part = job->size / SCOUTS;
  for (int i = 0; i < SCOUTS; i++)
    places[i] = guess_a_start(job, bytes, CM_CHUNK_HEADER_SIZE + i * part);
  for (bool walking = true; walking;) {
    walking = false;
    for (int i = 0; i < SCOUTS; i++) {
      if (places[i] == 0)
        continue;
      int64_t next = hop(job, bytes, places[i]);
      places[i] = next < (i + 1) * part ? next : 0;
      __builtin_prefetch(bytes + places[i]);
      walking = true;
    }
  }
}

bool cm_decode_index(const CmDecodeJob *job, const uint8_t *bytes, uint32_t *starts,
                     CmStatus *status) {
  starts[0] = CM_CHUNK_HEADER_SIZE;
  if (cm_encoding_is_packed(job->coding.encoding))
    return true;
  if (job->size >= SCOUTED_CHUNK && job->block_size <= SCOUTED_BLOCK)
    scout(job, bytes);
  int64_t at = CM_CHUNK_HEADER_SIZE, longest = cm_lz4_bound(job->block_size);
  for (int64_t block = 0; block < job->n_blocks; block++) {
    int64_t room = job->size - at - CM_BLOCK_LENGTH_SIZE;
    int64_t length = room < 0 ? 0 : big_endian(bytes + at);
    if (length > room)
      return cm_fail(status, CM_ERROR_INPUT, "it ends within block %" PRId64 " of %" PRId64, block,
                     job->n_blocks);
    if (length == 0 || length > longest)
      return cm_fail(status, CM_ERROR_INPUT, "block %" PRId64 " cannot have %" PRId64 " bytes",
                     block, length);
    at += CM_BLOCK_LENGTH_SIZE + length;
    starts[block + 1] = (uint32_t)at;
  }
  int64_t rest = cm_decoded_size(&job->coding) - cm_blocked_size(&job->coding);
  return job->size - at == rest ||
         cm_fail(status, CM_ERROR_INPUT, "%" PRId64 " bytes follow its blocks, not %" PRId64,
                 job->size - at, rest);
}

bool cm_decode_fail(CmStatus *status) {
  return cm_fail(status, CM_ERROR_INPUT, "a block of LZ4 has a wrong length or offset in it");
}

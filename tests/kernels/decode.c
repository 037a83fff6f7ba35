/* Chunks are made of random sequences, not by a compressor, so every length and offset occurs. A
 * third of them are then damaged, and every back end must judge those as the plain loop does. */
#include <inttypes.h>
#include <string.h>

#include "cpu/routines.h"
#include "tests/kernels/inputs.h"

enum { GUARD = 64 };

typedef struct {
  uint8_t *bytes;
  int64_t size;
} Bytes;

static void put(Bytes *to, int64_t byte) {
  to->bytes[to->size++] = (uint8_t)byte;
}

static void put_big_endian(Bytes *to, int64_t number, int size) {
  while (size-- > 0)
    put(to, number >> 8 * size);
}

static void put_extension(Bytes *to, int64_t length) {
  for (length -= 15; length >= 0; length -= 255)
    put(to, length < 255 ? length : 255);
}

static void put_literals(Trial *trial, Bytes *to, int64_t literals, int64_t match) {
  put(to, (literals < 15 ? literals : 15) << 4 | (match < 15 ? match : 15));
  put_extension(to, literals);
  while (literals-- > 0)
    put(to, (int64_t)(random_bits(trial) & 255));
}

/* From 0 to `most`, and mostly small. */
static int64_t random_length(Trial *trial, int64_t most) {
  static const int64_t limits[] = {1, 3, 9, 9, 17, 17, 40, 70, 300, 20000};
  int64_t limit = RANDOM_OF(trial, limits);
  return one_in(trial, 200) ? most : random_below(trial, limit <= most ? limit : most + 1);
}

/* A `faulty` block has sequences that go just past what the format allows. */
static void put_block(Trial *trial, Bytes *to, int64_t size, bool faulty) {
  int64_t written = 0, slack = faulty ? random_below(trial, 3) : 0;
  while (written + 13 - slack <= size && !one_in(trial, 500)) {
    int64_t first = written == 0;
    int64_t literals = first + random_length(trial, size - 12 + slack - written - first);
    written += literals;
    int64_t match = random_length(trial, size - 5 + slack - written - 4);
    int64_t offset = 1 + random_length(trial, (written < 65535 ? written : 65535) - 1);
    if (one_in(trial, 4)) /* powers of two have a path of their own */
      offset = INT64_C(1) << (63 - __builtin_clzll((uint64_t)offset));
    if (faulty && one_in(trial, 100))
      offset = one_in(trial, 2) ? 0 : written + 1;
    put_literals(trial, to, literals, match);
    put(to, offset);
    put(to, offset >> 8);
    put_extension(to, match);
    written += match + 4;
  }
  put_literals(trial, to, size - written, 0);
}

static void spoil_block(Trial *trial, Bytes *chunk, int64_t start) {
  int64_t length = chunk->size - start, at = start + random_below(trial, length);
  int kind = (int)random_below(trial, 5);
  if (kind == 0)
    chunk->size = at + 1;
  else if (kind == 1)
    memset(chunk->bytes + at, 255, (size_t)random_length(trial, chunk->size - at));
  else if (kind == 2)
    put(chunk, 0);
  else if (kind == 3)
    chunk->bytes[at] ^= (uint8_t)(1 << random_below(trial, 8));
}

static bool read_length(const uint8_t **at, const uint8_t *end, int64_t *length) {
  for (bool more = *length == 15; more; more = *(*at)++ == 255) {
    if (*at == end)
      return false;
    *length += **at;
  }
  return true;
}

static bool expand(const uint8_t *at, const uint8_t *end, uint8_t *to, int64_t size) {
  for (int64_t written = 0; at < end;) {
    int64_t literals = *at >> 4, match = *at & 15;
    at++;
    if (!read_length(&at, end, &literals) || literals > end - at || literals > size - written)
      return false;
    while (literals-- > 0)
      to[written++] = *at++;
    if (end - at < 2)
      return at == end && written == size;
    int64_t offset = at[0] + 256 * at[1];
    at += 2;
    if (!read_length(&at, end, &match) || offset < 1 || offset > written || size - written < 12 ||
        size - written - (match + 4) < 5)
      return false;
    for (match += 4; match > 0; match--, written++)
      to[written] = to[written - offset];
  }
  return false;
}

/* `to` holds zeros. */
static void unshuffle(const uint8_t *planes, int64_t size, int cell_size, uint8_t *to) {
  int64_t cells = size / cell_size;
  for (int64_t bit = 0; bit < 8 * size; bit++) {
    int64_t plane = bit / cells, cell = bit % cells;
    to[cell * cell_size + plane / 8] |= (planes[bit / 8] >> bit % 8 & 1) << plane % 8;
  }
}

static bool expect_block(const CmCoding *coding, const uint8_t *from, int64_t length, uint8_t *to,
                         int64_t size, uint8_t *planes) {
  if (coding->encoding == CM_ENCODING_LZ4)
    return length == size ? memcpy(to, from, (size_t)size) != NULL
                          : expand(from, from + length, to, size);
  bool sound = expand(from, from + length, planes, size);
  unshuffle(planes, size, coding->cell_size, to);
  return sound;
}

/* Fills `expected`, and says whether the chunk is sound. */
static bool make_chunk(Trial *trial, const CmCoding *coding, Bytes *chunk, uint8_t *expected) {
  static const int64_t usual[] = {8192, 8192, 8192, 256, 4096, 16384, 16448, 65536, 1 << 30};
  int64_t size = coding->width * coding->height * coding->cell_size;
  int64_t unit = coding->encoding == CM_ENCODING_BSLZ4 ? 8 * coding->cell_size : 1;
  int64_t block =
      one_in(trial, 3) ? unit * (1 + random_length(trial, size / unit)) : RANDOM_OF(trial, usual);
  int64_t blocked = size - size % unit;
  int64_t spoiled = one_in(trial, 3) ? random_below(trial, blocked / block + 1) * block : -1;
  describe(trial, " block=%" PRId64 " spoiled=%" PRId64, block, spoiled);
  uint8_t *planes = borrow(size, 1);
  bool sound = true;
  chunk->bytes = borrow(8 * size + 64, 1);
  put_big_endian(chunk, size, 8);
  put_big_endian(chunk, block, 4);
  for (int64_t done = 0; done < blocked; done += block) {
    int64_t part = block < blocked - done ? block : blocked - done, start = chunk->size += 4;
    if (unit == 1 && one_in(trial, 8)) {
      while (chunk->size < start + part)
        put(chunk, (int64_t)(random_bits(trial) & 255));
    } else {
      put_block(trial, chunk, part, done == spoiled);
    }
    if (done == spoiled)
      spoil_block(trial, chunk, start);
    put_big_endian(&(Bytes){chunk->bytes, start - 4}, chunk->size - start, 4);
    sound &= expect_block(coding, chunk->bytes + start, chunk->size - start, expected + done, part,
                          planes);
  }
  for (int64_t i = blocked; i < size; i++)
    put(chunk, expected[i] = (uint8_t)random_bits(trial));
  return sound;
}

/* Where a bit of a pixel lies in its row, in bits. */
static int64_t place_of(CmEncoding encoding, int64_t x, int bit, int depth) {
  int low = depth - 8;
  if (encoding == CM_ENCODING_MONO10P || encoding == CM_ENCODING_MONO12P)
    return x * depth + bit;
  if (encoding == CM_ENCODING_MONO10PACKED || encoding == CM_ENCODING_MONO12PACKED)
    return x / 2 * 24 + (bit < low ? 8 + x % 2 * 4 + bit : x % 2 * 16 + bit - low);
  int64_t group = 8 / low;
  return x / group * (group + 1) * 8 +
         (bit < low ? group * 8 + x % group * low + bit : x % group * 8 + bit - low);
}

static void make_packed(Trial *trial, CmCoding *coding, Bytes *packed, uint16_t *expected) {
  int depth = strstr(cm_encoding_name(coding->encoding), "10") ? 10 : 12;
  if (one_in(trial, 2))
    coding->stride = cm_packed_size(coding->encoding, coding->width) + random_below(trial, 5);
  describe(trial, " stride=%" PRId64, coding->stride);
  int64_t count = coding->width * coding->height, width = coding->stride ? coding->width : count;
  packed->bytes = borrow(2 * count + 9 * coding->height + 8, 1);
  for (int64_t i = 0; i < count; i++) {
    expected[i] = (uint16_t)random_below(trial, 1 << depth);
    for (int bit = 0; bit < depth; bit++) {
      int64_t at =
          i / width * coding->stride * 8 + place_of(coding->encoding, i % width, bit, depth);
      packed->bytes[at / 8] |= (expected[i] >> bit & 1) << at % 8;
      packed->size = at / 8 < packed->size ? packed->size : at / 8 + 1;
    }
  }
}

static void *upload_bytes(Trial *trial, void *bytes, int64_t size) {
  return upload(trial, &(Frame){bytes, (size_t)size, {.data = size ? bytes : NULL}}).data;
}

static const uint8_t *download_bytes(Trial *trial, void *data, int64_t size) {
  return download(trial, &(Frame){data, (size_t)size, {.data = data}}, &(CmView){.data = data});
}

static void check_output(Trial *trial, const CmDecodeJob *job, const uint8_t *expected,
                         bool sound) {
  int64_t size = cm_decoded_size(&job->coding), at = sound ? 0 : size;
  const uint8_t *got = download_bytes(trial, job->to, size + GUARD);
  expect_whole(trial, "damaged", 0, *(const uint32_t *)download_bytes(trial, job->damaged, 4),
               !sound);
  while (at < size + GUARD - 1 && got[at] == expected[at])
    at++;
  expect_whole(trial, "byte", at, got[at], expected[at]);
}

/* Of a chunk, a build without liblz4 can try only this step, with the highest level under test. */
static void check_unshuffle(Trial *trial, int cell_size) {
  int64_t columns = 1 + random_below(trial, 600), size = 8 * columns * cell_size;
  uint8_t *planes = borrow(size, 1), *expected = borrow(size + GUARD, 1);
  uint8_t *got = borrow(size + GUARD, 1);
  for (int64_t i = 0; i < size; i++)
    planes[i] = (uint8_t)random_bits(trial);
  unshuffle(planes, size, cell_size, expected);
  cm_level_choose(&(CmStatus){0})->routines->unshuffle(planes, columns, cell_size, got);
  while (next_target(trial))
    expect(trial, memcmp(got, expected, (size_t)size + GUARD) == 0,
           "%" PRId64 " columns were unshuffled wrongly", columns);
}

void check_decode(Trial *trial) {
  trial->cells = trial->cells > 100000 ? 300000 : trial->cells * (1 + trial->job % 2);
  Size shape = random_size(trial);
  CmCoding coding = {.encoding = one_in(trial, 2)   ? CM_ENCODING_BSLZ4
                                 : one_in(trial, 2) ? CM_ENCODING_LZ4
                                                    : (CmEncoding)random_below(trial, CM_ENCODINGS),
                     .width = shape.width,
                     .height = shape.height};
  bool packed = cm_encoding_is_packed(coding.encoding), sound = true;
  coding.cell_size = packed ? 2 : 1 << random_below(trial, 4);
  describe(trial, " %s cell=%d %" PRId64 "x%" PRId64, cm_encoding_name(coding.encoding),
           coding.cell_size, coding.width, coding.height);
  if (!packed && !HAS_LZ4) {
    check_unshuffle(trial, coding.cell_size);
    return;
  }
  int64_t size = cm_decoded_size(&coding);
  uint8_t *expected = borrow(size + GUARD, 1), *filler = borrow(size + GUARD, 1);
  memset(filler, 0xa5, (size_t)size);
  Bytes encoded = {0};
  if (packed)
    make_packed(trial, &coding, &encoded, (uint16_t *)expected);
  else
    sound = make_chunk(trial, &coding, &encoded, expected);

  CmDecodeJob job;
  CmStatus status;
  bool planned = cm_decode_plan(&job, &coding, encoded.bytes, encoded.size, &status);
  uint32_t *starts = borrow(job.n_blocks + 1, sizeof *starts);
  planned = planned && cm_decode_index(&job, encoded.bytes, starts, &status);
  while (next_target(trial)) {
    if (!expect(trial, planned || !sound, "it was refused: %s", status.text) || !planned)
      continue;
    job.from = upload_bytes(trial, encoded.bytes, encoded.size);
    job.starts = upload_bytes(trial, starts, (job.n_blocks + 1) * (int64_t)sizeof *starts);
    job.to = upload_bytes(trial, filler, size + GUARD);
    job.planes = upload_bytes(trial, filler, cm_decode_planes_size(&job));
    job.damaged = upload_bytes(trial, &(uint32_t){0}, sizeof(uint32_t));
    if (launch(trial, &job))
      check_output(trial, &job, expected, sound);
  }
}

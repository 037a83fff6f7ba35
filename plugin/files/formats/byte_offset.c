#include "plugin/files/formats/byte_offset.h"

#include <string.h>

enum {
  ESCAPE = 0x80,
  LONGEST_STEP = 15,
  WORD = 8,
  SHORT_SUM = 256,
  LEAST_PIECE = 128 << 10,
  MAX_PIECES = 64
};

#define EACH_BYTE(value) (G_GUINT64_CONSTANT(0x0101010101010101) * (value))

/* Where a piece of the stream begins: its byte, its cell, and the value before it. */
typedef struct {
  gsize byte, cell;
  guint64 value;
} Place;

typedef struct {
  const guint8 *stream;
  gpointer cells;
  gint cell_size;
  Place places[MAX_PIECES + 1];
  gboolean is_whole[MAX_PIECES];
} Job;

/* Little-endian, from any address. The padding lets every read take a whole word. */
static inline guint64 read_word(const guint8 *bytes) {
  guint64 word;
  memcpy(&word, bytes, sizeof word);
  return GUINT64_FROM_LE(word);
}

/* Returns how many bytes the step takes. */
static inline gsize read_step(const guint8 *bytes, gint64 *step) {
  if (bytes[0] != ESCAPE) {
    *step = (gint8)bytes[0]; /* NOLINT(bugprone-signed-char-misuse): it is a number */
    return 1;
  }
  *step = (gint16)read_word(bytes + 1);
  if (*step != G_MININT16)
    return 3;
  *step = (gint32)read_word(bytes + 3);
  if (*step != G_MININT32)
    return 7;
  *step = (gint64)read_word(bytes + 7);
  return LONGEST_STEP;
}

static inline gboolean has_escape(const guint8 *bytes) {
  guint64 word = read_word(bytes) ^ EACH_BYTE(ESCAPE);
  return ((word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80)) != 0;
}

/* As if each byte were a step. Short sums let the compiler use narrow lanes. */
static gint64 sum_bytes(const guint8 *bytes, gsize size) {
  gint64 sum = 0;
  for (gsize start = 0; start < size; start += SHORT_SUM) {
    gint16 part = 0;
    for (gsize i = start, end = MIN(start + SHORT_SUM, size); i < end; i++)
      part = (gint16)(part + (gint8)bytes[i]);
    sum += part;
  }
  return sum;
}

/* A step surely begins where none that might begin before it reaches further. */
static gsize find_boundary(const guint8 *stream, gsize from, gsize limit) {
  gsize reach = from;
  for (gsize at = from - LONGEST_STEP; at < reach && reach < limit; at++) {
    gint64 step;
    gsize end = at + read_step(stream + at, &step);
    reach = MAX(reach, end);
  }
  return MIN(reach, limit);
}

/* Leaves in the next piece's place this piece's count of cells and sum of steps. */
static void measure_piece(void *data, int64_t piece, int thread) {
  Job *job = data;
  Place *after = &job->places[piece + 1];
  const guint8 *at = job->stream + job->places[piece].byte, *end = job->stream + after->byte;
  gsize count = (gsize)(end - at);
  guint64 sum = (guint64)sum_bytes(at, count);
  while (at < end && (*at == ESCAPE || (at = memchr(at, ESCAPE, (gsize)(end - at))))) {
    gint64 step;
    gsize length = read_step(at, &step);
    length = MIN(length, (gsize)(end - at));
    sum += (guint64)step;
    count -= length - 1;
    for (; length > 0; length--)
      sum -= (guint64)(gint8)*at++;
  }
  after->cell = count;
  after->value = sum;
}

static inline void store(gpointer cells, gsize index, guint64 value, gint size) {
  if (size == 1)
    ((guint8 *)cells)[index] = (guint8)value;
  else if (size == 2)
    ((guint16 *)cells)[index] = (guint16)value;
  else if (size == 4)
    ((guint32 *)cells)[index] = (guint32)value;
  else
    ((guint64 *)cells)[index] = value;
}

/* Inlined for each size of cell. */
G_ALWAYS_INLINE static inline gboolean decode_sized(const Job *job, const Place *place, gint size) {
  const guint8 *at = job->stream + place->byte, *end = job->stream + place[1].byte;
  gpointer cells = job->cells;
  guint64 value = place->value;
  gsize cell = place->cell, last = place[1].cell;
  while (at < end && cell < last) {
    for (; end - at >= WORD && last - cell >= WORD && !has_escape(at); at += WORD, cell += WORD) {
#pragma GCC unroll 8
      for (gsize i = 0; i < WORD; i++)
        store(cells, cell + i, value += (guint64)(gint8)at[i], size);
    }
    for (gint i = 0; i < WORD && at < end && cell < last; i++) {
      gint64 step;
      at += read_step(at, &step);
      store(cells, cell++, value += (guint64)step, size);
    }
  }
  return at == end && cell == last;
}

static void decode_piece(void *data, int64_t piece, int thread) {
  Job *job = data;
  const Place *place = &job->places[piece];
  if (job->cell_size == 1)
    job->is_whole[piece] = decode_sized(job, place, 1);
  else if (job->cell_size == 2)
    job->is_whole[piece] = decode_sized(job, place, 2);
  else if (job->cell_size == 4)
    job->is_whole[piece] = decode_sized(job, place, 4);
  else
    job->is_whole[piece] = decode_sized(job, place, 8);
}

/* Threads first count and add up their pieces, which tells each where and from what to start. */
static gboolean decode_on_threads(Job *job, gsize size, gsize count, gsize n_pieces,
                                  CmWorkers *workers) {
  for (gsize i = 1; i < n_pieces; i++)
    job->places[i].byte =
        find_boundary(job->stream, MAX(size / n_pieces * i, job->places[i - 1].byte), size);
  job->places[n_pieces].byte = size;
  cm_workers_run(workers, (gint64)n_pieces, measure_piece, job);
  for (gsize i = 1; i <= n_pieces; i++) {
    job->places[i].cell += job->places[i - 1].cell;
    job->places[i].value += job->places[i - 1].value;
  }
  if (job->places[n_pieces].cell != count)
    return FALSE;
  cm_workers_run(workers, (gint64)n_pieces, decode_piece, job);
  gboolean is_whole = TRUE;
  for (gsize i = 0; i < n_pieces; i++)
    is_whole &= job->is_whole[i];
  return is_whole;
}

gboolean gst_cuda_matrix_byte_offset_decode(const guint8 *stream, gsize size, gpointer cells,
                                            gsize count, gint cell_size, CmWorkers *workers) {
  Job job = {.stream = stream, .cells = cells, .cell_size = cell_size};
  gsize n_pieces =
      workers && cm_workers_count(workers) > 1 ? MIN(size / LEAST_PIECE, MAX_PIECES) : 1;
  if (n_pieces > 1)
    return decode_on_threads(&job, size, count, n_pieces, workers);
  job.places[1] = (Place){size, count, 0};
  decode_piece(&job, 0, 0);
  return job.is_whole[0];
}

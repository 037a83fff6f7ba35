#include "plugin/files/formats/byte_offset.h"

#include <gst/gst.h>

enum { ESCAPE = 0x80, LONGEST_STEP = 15, WORD = 8, LEAST_PIECE = 128 << 10, MAX_PIECES = 64 };

#define EACH_BYTE(value) (G_GUINT64_CONSTANT(0x0101010101010101) * (value))
#define EACH_PAIR(value) (G_GUINT64_CONSTANT(0x0001000100010001) * (value))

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

/* Returns how many bytes the step takes. */
static inline gsize read_step(const guint8 *bytes, gint64 *step) {
  if (bytes[0] != ESCAPE) {
    *step = (gint8)bytes[0]; /* NOLINT(bugprone-signed-char-misuse): it is a number */
    return 1;
  }
  *step = (gint16)GST_READ_UINT16_LE(bytes + 1);
  if (*step != G_MININT16)
    return 3;
  *step = (gint32)GST_READ_UINT32_LE(bytes + 3);
  if (*step != G_MININT32)
    return 7;
  *step = (gint64)GST_READ_UINT64_LE(bytes + 7);
  return LONGEST_STEP;
}

/* With each byte's top bit flipped, an escape is 0 and a step is 128 too great. */
static inline guint64 read_flipped(const guint8 *bytes) {
  return GST_READ_UINT64_LE(bytes) ^ EACH_BYTE(ESCAPE);
}

static inline gboolean has_escape(guint64 flipped) {
  return ((flipped - EACH_BYTE(1)) & ~flipped & EACH_BYTE(0x80)) != 0;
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
  guint64 sum = 0;
  gsize count = 0;
  while (at < end) {
    for (guint64 word; end - at >= WORD && !has_escape(word = read_flipped(at)); at += WORD) {
      guint64 pairs = (word & EACH_PAIR(0xff)) + (word >> 8 & EACH_PAIR(0xff));
      sum += (pairs * EACH_PAIR(1) >> 48) - WORD * ESCAPE;
      count += WORD;
    }
    for (gint i = 0; i < WORD && at < end; i++, count++) {
      gint64 step;
      at += read_step(at, &step);
      sum += (guint64)step;
    }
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
    for (; end - at >= WORD && last - cell >= WORD && !has_escape(read_flipped(at));
         at += WORD, cell += WORD) {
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

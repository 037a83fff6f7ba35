#include "plugin/files/chunks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_SIZE = 256 << 10, LEAST_SHARED = 128 << 10 };

struct GstCudaMatrixCrew {
  CmWorkers *workers;
  GAsyncQueue *benches;
};

typedef struct {
  guint8 *data;
  gsize size;
} Scratch;

/* What one thread works with. */
typedef struct {
  Scratch bytes, cells, spare;
} Bench;

typedef struct {
  const GstCudaMatrixChunks *chunks;
  guint8 *to;
  gboolean waits;  /* for a kept chunk that another plane is decoding; else its piece is left */
  guint8 *is_done; /* for each piece */
  Bench *benches[GST_CUDA_MATRIX_MAX_THREADS];
  GError *error; /* atomic */
} Job;

static void free_bench(gpointer data) {
  Bench *bench = data;
  g_free(bench->bytes.data);
  g_free(bench->cells.data);
  g_free(bench->spare.data);
  g_free(bench);
}

GstCudaMatrixCrew *gst_cuda_matrix_crew_new(guint n_threads) {
  gint count = MIN(n_threads ? (gint)n_threads : cm_usable_cpus(), GST_CUDA_MATRIX_MAX_THREADS);
  GstCudaMatrixCrew crew = {cm_workers_new(count), g_async_queue_new_full(free_bench)};
  return g_memdup2(&crew, sizeof crew);
}

void gst_cuda_matrix_crew_free(GstCudaMatrixCrew *crew) {
  cm_workers_free(crew->workers);
  g_async_queue_unref(crew->benches);
  g_free(crew);
}

gint gst_cuda_matrix_crew_size(const GstCudaMatrixCrew *crew) {
  return crew->workers ? cm_workers_count(crew->workers) : 1;
}

GstCudaMatrixChunk *gst_cuda_matrix_chunk_new(void) {
  GstCudaMatrixChunk *chunk = g_atomic_rc_box_new0(GstCudaMatrixChunk);
  g_mutex_init(&chunk->lock);
  return chunk;
}

static void clear_chunk(gpointer data) {
  GstCudaMatrixChunk *chunk = data;
  g_mutex_clear(&chunk->lock);
  g_free(chunk->bytes);
  g_free(chunk->cells);
}

void gst_cuda_matrix_chunk_unref(GstCudaMatrixChunk *chunk) {
  g_atomic_rc_box_release_full(chunk, clear_chunk);
}

static void clear_piece(gpointer piece) {
  gst_cuda_matrix_chunk_unref(((GstCudaMatrixPiece *)piece)->chunk);
}

GstCudaMatrixChunks *gst_cuda_matrix_chunks_new(GstCudaMatrixCrew *crew, gint fd, gchar *name,
                                                gsize stride) {
  g_autoptr(GstCudaMatrixChunks) self = g_new(GstCudaMatrixChunks, 1);
  *self = (GstCudaMatrixChunks){crew, fcntl(fd, F_DUPFD_CLOEXEC, 0), .stride = stride,
                                .pieces = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixPiece)),
                                .recoding.size = 1};
  self->name = name;
  g_array_set_clear_func(self->pieces, clear_piece);
  return self->fd < 0 ? NULL : g_steal_pointer(&self);
}

void gst_cuda_matrix_chunks_free(GstCudaMatrixChunks *self) {
  if (self->codec.data)
    self->codec.free(self->codec.data);
  if (self->fd >= 0)
    close(self->fd);
  g_array_unref(self->pieces);
  g_free(self->name);
  g_free(self);
}

/* Cells that lie in the file as they are need not be read together, so threads can share them. */
void gst_cuda_matrix_chunks_add(GstCudaMatrixChunks *self, GstCudaMatrixPiece piece) {
  const GstCudaMatrixChunk *chunk = piece.chunk;
  gsize rows = piece.height;
  gsize step = chunk->is_plain && !chunk->is_kept ? MAX(PIECE_SIZE / piece.from_stride, 1) : rows;
  for (gsize row = 0; row < rows; row += step) {
    piece.chunk = g_atomic_rc_box_acquire(piece.chunk);
    piece.height = MIN(step, rows - row);
    g_array_append_val(self->pieces, piece);
    piece.from += step * piece.from_stride;
    piece.to += step * self->stride;
  }
}

const GstCudaMatrixChunk *gst_cuda_matrix_chunks_first(const GstCudaMatrixChunks *self) {
  return g_array_index(self->pieces, GstCudaMatrixPiece, 0).chunk;
}

static gboolean fail(Job *job, GQuark domain, gint code, const gchar *verdict, const gchar *cause) {
  GError *error = g_error_new(domain, code, "%s %s: %s", job->chunks->name, verdict, cause);
  if (!g_atomic_pointer_compare_and_exchange(&job->error, NULL, error))
    g_error_free(error);
  return FALSE;
}

static gboolean fail_to_read(Job *job, gint number) {
  return fail(job, GST_RESOURCE_ERROR,
              number == ENOMEM ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : GST_RESOURCE_ERROR_READ,
              "cannot be read", g_strerror(number));
}

static gboolean fail_as_damaged(Job *job, const gchar *cause) {
  return fail(job, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE, "is damaged", cause);
}

/* Chunks differ in size, so it grows with some to spare. */
static guint8 *reserve(Job *job, Scratch *scratch, gsize size) {
  if (size > scratch->size || !scratch->data) {
    g_free(scratch->data);
    scratch->size = size + size / 8 + 1;
    scratch->data = g_try_malloc(scratch->size);
  }
  if (!scratch->data)
    fail_to_read(job, ENOMEM);
  return scratch->data;
}

static gboolean read_bytes(Job *job, const GstCudaMatrixChunk *chunk, gsize from, gsize size,
                           guint8 *to) {
  if (chunk->bytes) {
    memcpy(to, chunk->bytes + from, size);
    return TRUE;
  }
  for (gsize done = 0; done < size;) {
    gssize count =
        pread(job->chunks->fd, to + done, size - done, chunk->offset + (gint64)(from + done));
    if (count == 0)
      return fail_as_damaged(job, "its file is truncated");
    if (count < 0 && errno != EINTR)
      return fail_to_read(job, errno);
    done += (gsize)MAX(count, 0);
  }
  return TRUE;
}

/* `size` bytes of a chunk's cells, from `from` on; only of a plain chunk may that be a part. */
static gboolean read_cells(Job *job, const GstCudaMatrixChunk *chunk, gsize from, gsize size,
                           guint8 *cells, gint thread) {
  const GstCudaMatrixCodec *codec = &job->chunks->codec;
  Bench *bench = job->benches[thread];
  GstCudaMatrixDecoding decoding = {chunk, chunk->bytes, cells, .thread = thread};
  CmStatus status;
  if (chunk->is_plain) {
    if (!read_bytes(job, chunk, from, size, cells))
      return FALSE;
  } else {
    if (!decoding.bytes && !((decoding.bytes = reserve(job, &bench->bytes, chunk->size)) &&
                             read_bytes(job, chunk, 0, chunk->size, decoding.bytes)))
      return FALSE;
    if (codec->needs_spare && !(decoding.spare = reserve(job, &bench->spare, size)))
      return FALSE;
    if (!codec->decode(codec->data, &decoding, &status))
      return status.code == CM_ERROR_INPUT ? fail_as_damaged(job, status.text)
                                           : fail(job, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
                                                  "cannot be read", status.text);
  }
  gst_cuda_matrix_recode(&job->chunks->recoding, cells, size);
  return TRUE;
}

static const guint8 *keep_cells(Job *job, GstCudaMatrixChunk *chunk, gint thread) {
  const guint8 *kept = g_atomic_pointer_get(&chunk->cells);
  if (kept)
    return kept;
  if (job->waits)
    g_mutex_lock(&chunk->lock);
  else if (!g_mutex_trylock(&chunk->lock))
    return NULL;
  g_autofree guint8 *cells = chunk->cells ? NULL : g_try_malloc(chunk->decoded_size);
  if (!chunk->cells && (cells ? read_cells(job, chunk, 0, chunk->decoded_size, cells, thread)
                              : fail_to_read(job, ENOMEM)))
    g_atomic_pointer_set(&chunk->cells, g_steal_pointer(&cells));
  kept = chunk->cells;
  g_mutex_unlock(&chunk->lock);
  return kept;
}

static gboolean read_piece(Job *job, const GstCudaMatrixPiece *piece, gint thread) {
  GstCudaMatrixChunk *chunk = piece->chunk;
  gsize stride = job->chunks->stride;
  gsize span = (piece->height - 1) * piece->from_stride + piece->width;
  gsize first = 0, size = chunk->decoded_size;
  guint8 *to = job->to + piece->to;
  const guint8 *cells;
  if (chunk->is_kept) {
    cells = keep_cells(job, chunk, thread);
  } else {
    first = chunk->is_plain ? piece->from : 0;
    size = chunk->is_plain ? span : size;
    if (size == piece->width * piece->height && (piece->width == stride || piece->height == 1))
      return read_cells(job, chunk, first, size, to, thread);
    guint8 *room = reserve(job, &job->benches[thread]->cells, size);
    cells = room && read_cells(job, chunk, first, size, room, thread) ? room : NULL;
  }
  for (gsize row = 0; cells && row < piece->height; row++)
    memcpy(to + row * stride, cells + (piece->from - first) + row * piece->from_stride,
           piece->width);
  return cells != NULL;
}

static void try_piece(void *data, int64_t index, int thread) {
  Job *job = data;
  if (job->is_done[index] || g_atomic_pointer_get(&job->error))
    return;
  if (!job->benches[thread])
    job->benches[thread] = g_async_queue_try_pop(job->chunks->crew->benches);
  if (!job->benches[thread])
    job->benches[thread] = g_new0(Bench, 1);
  job->is_done[index] = (guint8)read_piece(
      job, &g_array_index(job->chunks->pieces, GstCudaMatrixPiece, index), thread);
}

static void run(Job *job, gboolean is_shared, gint64 count, CmPieceFunction function) {
  CmWorkers *workers = job->chunks->crew->workers;
  if (is_shared && workers) {
    cm_workers_run(workers, count, function, job);
    return;
  }
  for (gint64 index = 0; index < count; index++)
    function(job, index, 0);
}

static gboolean finish(Job *job, GError **error) {
  for (gint thread = 0; thread < GST_CUDA_MATRIX_MAX_THREADS; thread++) {
    if (job->benches[thread])
      g_async_queue_push_front(job->chunks->crew->benches, job->benches[thread]);
  }
  if (job->error)
    g_propagate_error(error, job->error);
  return !job->error;
}

gboolean gst_cuda_matrix_chunks_read(const GstCudaMatrixChunks *self, guint8 *plane,
                                     GError **error) {
  guint count = self->pieces->len;
  g_autofree guint8 *is_done = g_malloc0(count);
  Job job = {self, .is_done = is_done};
  job.to = plane;
  gboolean is_shared = count * gst_cuda_matrix_chunks_first(self)->decoded_size >= LEAST_SHARED;
  run(&job, is_shared, count, try_piece);
  job.waits = TRUE;
  if (memchr(is_done, FALSE, count))
    run(&job, is_shared, count, try_piece);
  return finish(&job, error);
}

static void read_stretch(void *data, int64_t index, int thread) {
  Job *job = data;
  const GstCudaMatrixChunk *chunk = gst_cuda_matrix_chunks_first(job->chunks);
  gsize from = (gsize)index * PIECE_SIZE;
  read_bytes(job, chunk, from, MIN(PIECE_SIZE, chunk->size - from), job->to + from);
}

gboolean gst_cuda_matrix_chunks_read_stored(const GstCudaMatrixChunks *self, guint8 *bytes,
                                            gboolean is_shared, GError **error) {
  const GstCudaMatrixChunk *chunk = gst_cuda_matrix_chunks_first(self);
  Job job = {self, .to = bytes};
  if (is_shared)
    run(&job, TRUE, (gint64)((chunk->size + PIECE_SIZE - 1) / PIECE_SIZE), read_stretch);
  else
    read_bytes(&job, chunk, 0, chunk->size, bytes);
  return finish(&job, error);
}

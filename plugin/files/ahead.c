#include "plugin/files/ahead.h"

#include "plugin/common/error.h"
#include "plugin/common/threads.h"
#include "plugin/files/fetch.h"
#include "plugin/files/singles.h"

enum {
  MOST_FRAMES = 32, /* that are read at once; each has a file open */
  SPARE_FRAMES = 2, /* that wait, so that no thread does */
  MOST_BYTES = 1 << 30,
  LEAST_BYTES = 32 << 10,  /* of a frame that is worth another thread's waking */
  SHARE_BYTES = 128 << 10, /* of a frame, for each thread that it can keep busy */
  SHARES_ALONE = 4,        /* for each thread, of a frame that they copy with no other */
  MOST_COPYING = 8,        /* threads that only copy; more gain nothing */
};

struct GstCudaMatrixAhead {
  GstBaseSrc *source;
  GstCudaMatrixReader *reader;
  const GstCudaMatrixFormat *format;
  const GstCudaMatrixTimeline *timeline;
  GstCudaMatrixDecoder *decoder;
  GstCudaMatrixThreads threads;

  GQueue fetches; /* one without a buffer is the end of the run */
  guint depth;    /* how many there should be; 0 where the next frame must wait for its turn */
  GMutex lock;    /* for their `is_done` */
  GCond finished;
};

static void run(gpointer data, gpointer ahead) {
  GstCudaMatrixFetch *fetch = data;
  GstCudaMatrixAhead *self = ahead;
  gst_cuda_matrix_fetch_run(fetch);
  g_mutex_lock(&self->lock);
  fetch->is_done = TRUE;
  g_cond_signal(&self->finished);
  g_mutex_unlock(&self->lock);
}

GstCudaMatrixAhead *gst_cuda_matrix_ahead_new(GstBaseSrc *source, GstCudaMatrixReader *reader,
                                              const GstCudaMatrixFormat *format,
                                              const GstCudaMatrixTimeline *timeline) {
  GstCudaMatrixAhead *self = g_new(GstCudaMatrixAhead, 1);
  *self = (GstCudaMatrixAhead){source, reader, format, .timeline = timeline,
                               .threads = {.function = run, .owner = self}};
  g_mutex_init(&self->lock);
  g_cond_init(&self->finished);
  return self;
}

void gst_cuda_matrix_ahead_free(GstCudaMatrixAhead *self) {
  gst_cuda_matrix_threads_stop(&self->threads);
  g_queue_clear_full(&self->fetches, (GDestroyNotify)gst_cuda_matrix_fetch_free);
  g_clear_pointer(&self->decoder, gst_cuda_matrix_decoder_free);
  g_mutex_clear(&self->lock);
  g_cond_clear(&self->finished);
  g_free(self);
}

gboolean gst_cuda_matrix_ahead_is_empty(const GstCudaMatrixAhead *self) {
  return self->fetches.length == 0;
}

static void add_finished(GstCudaMatrixAhead *self, GstBuffer *buffer) {
  GstCudaMatrixFetch *fetch = gst_cuda_matrix_fetch_new(buffer);
  fetch->is_done = TRUE;
  g_queue_push_tail(&self->fetches, fetch);
  self->depth = 0;
}

static GstCudaMatrixDecoder *choose_decoder(GstCudaMatrixAhead *self,
                                            const GstCudaMatrixFetch *fetch) {
  if (!fetch->chunks->is_encoded || !gst_cuda_matrix_conversion_is_idle(&fetch->conversion) ||
      !gst_cuda_matrix_decoder_suits(self->format))
    return NULL;
  if (!self->decoder) {
    g_autoptr(GstAllocator) allocator = NULL;
    gst_base_src_get_allocator(self->source, &allocator, NULL);
    self->decoder = gst_cuda_matrix_decoder_new(GST_ELEMENT(self->source), allocator, NULL);
    GST_DEBUG_OBJECT(self->source, "frames stay %s", cm_encoding_name(fetch->chunks->encoding));
  }
  return self->decoder;
}

/* As many frames as it takes to keep the threads busy. Plain LZ4 is often one block, which is
 * decoded ahead on the host, so only bitshuffle counts with its stored size. A large frame that is
 * only copied is read alone: with several, a thread that loses its core holds one up for
 * milliseconds. */
static guint choose_depth(const GstCudaMatrixAhead *self, const GstCudaMatrixFetch *fetch) {
  const GstCudaMatrixChunks *chunks = fetch->chunks;
  gsize size = self->format->size, n_threads = (gsize)gst_cuda_matrix_crew_size(chunks->crew);
  if (n_threads == 1 || size < LEAST_BYTES || self->reader->options.follow)
    return 1;
  if (fetch->decoder && chunks->encoding == CM_ENCODING_BSLZ4) {
    size = gst_cuda_matrix_chunks_first(chunks)->size;
    n_threads = self->reader->options.n_threads ? n_threads : MIN(n_threads, MOST_COPYING);
  }
  gsize each = CLAMP(size / SHARE_BYTES, 1, chunks->pieces->len);
  if (gst_cuda_matrix_chunks_first(chunks)->is_plain && each >= SHARES_ALONE * n_threads)
    return 1;
  return (guint)CLAMP(MOST_BYTES / size, 1,
                      MIN((n_threads - 1) / each + 1, MOST_FRAMES) + SPARE_FRAMES);
}

/* Adds the frame that was just found, unless it is not in chunks or there is no buffer to be had
 * without a wait. Only the first frame may wait for one, as downstream may be waiting for that. */
static GstFlowReturn add_chunks(GstCudaMatrixAhead *self, gint64 position, gint64 most,
                                GError **error) {
  GstCudaMatrixChunks *chunks = gst_cuda_matrix_reader_locate(self->reader);
  gboolean is_first = self->fetches.length == 0;
  self->depth = 0;
  if (!chunks)
    return GST_FLOW_OK;
  g_autoptr(GstCudaMatrixFetch) fetch = gst_cuda_matrix_fetch_new(NULL);
  fetch->chunks = chunks;
  fetch->format = self->format;
  fetch->conversion = gst_cuda_matrix_conversion_new(self->reader);
  fetch->decoder = choose_decoder(self, fetch);
  GstFlowReturn flow = GST_FLOW_OK;
  if (fetch->decoder)
    fetch->buffer = gst_buffer_new();
  else
    flow = gst_cuda_matrix_source_acquire(self->source, self->reader, self->format, is_first,
                                          &fetch->buffer, error);
  if (flow != GST_FLOW_OK)
    return flow;
  gst_cuda_matrix_source_set_origin(self->reader, fetch->buffer);
  gst_cuda_matrix_timeline_stamp(self->timeline, position,
                                 gst_cuda_matrix_reader_stamp(self->reader), fetch->buffer);
  self->depth = choose_depth(self, fetch);
  fetch->is_alone = is_first && MIN(self->depth, most) == 1;
  self->threads.count = MIN(gst_cuda_matrix_crew_size(chunks->crew), MOST_FRAMES);
  g_queue_push_tail(&self->fetches, fetch);
  if (fetch->is_alone)
    run(g_steal_pointer(&fetch), self);
  else
    gst_cuda_matrix_threads_push(&self->threads, g_steal_pointer(&fetch));
  return GST_FLOW_OK;
}

GstFlowReturn gst_cuda_matrix_ahead_begin(GstCudaMatrixAhead *self, gint64 position, gint64 most,
                                          GError **error) {
  GstFlowReturn flow = add_chunks(self, position, most, error);
  if (flow != GST_FLOW_OK || self->fetches.length > 0)
    return flow;
  GQueue singles = G_QUEUE_INIT;
  GstBuffer *buffer = NULL;
  gst_cuda_matrix_read_singles(self->source, self->reader, self->format, self->timeline, position,
                               most, &singles);
  while (singles.length > 0)
    add_finished(self, g_queue_pop_head(&singles));
  if (self->fetches.length > 0)
    return GST_FLOW_OK;
  flow = gst_cuda_matrix_source_read(self->source, self->reader, self->format, &buffer, error);
  if (flow == GST_FLOW_OK) {
    gst_cuda_matrix_timeline_stamp(self->timeline, position,
                                   gst_cuda_matrix_reader_stamp(self->reader), buffer);
    add_finished(self, buffer);
  }
  return flow;
}

/* It stops before a frame that is in any way different or bad, which is found again in its turn. */
static void add_more(GstCudaMatrixAhead *self, gint64 frame, gint64 position, gint64 most) {
  const GstCudaMatrixFormat *format = self->format;
  GstCudaMatrixShape shape, expected = {format->type, format->width, format->height};
  for (gint64 count; (count = self->fetches.length) < MIN(self->depth, most);) {
    GstFlowReturn flow = gst_cuda_matrix_reader_find(self->reader, frame + count, &shape, NULL);
    self->depth = 0;
    if (flow == GST_FLOW_EOS)
      add_finished(self, NULL);
    else if (flow == GST_FLOW_OK && gst_cuda_matrix_shape_equal(&shape, &expected))
      add_chunks(self, position + count, most - count, NULL);
  }
}

GstFlowReturn gst_cuda_matrix_ahead_take(GstCudaMatrixAhead *self, gint64 frame, gint64 position,
                                         gint64 most, GstBuffer **buffer, GError **error) {
  add_more(self, frame, position, most);
  g_autoptr(GstCudaMatrixFetch) fetch = g_queue_pop_head(&self->fetches);
  g_mutex_lock(&self->lock);
  while (!fetch->is_done)
    g_cond_wait(&self->finished, &self->lock);
  g_mutex_unlock(&self->lock);
  if (fetch->error) {
    g_propagate_error(error, g_steal_pointer(&fetch->error));
    return GST_FLOW_ERROR;
  }
  *buffer = g_steal_pointer(&fetch->buffer);
  return *buffer ? GST_FLOW_OK : GST_FLOW_EOS;
}

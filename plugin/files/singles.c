#include "plugin/files/singles.h"

#include "plugin/common/error.h"

enum { MOST_FILES = 16, FILES_PER_THREAD = 4, MOST_BYTES = 32 << 20 };

typedef struct {
  const GstCudaMatrixReader *reader;
  const GstCudaMatrixFormat *format;
  const GstCudaMatrixTimeline *timeline;
  gint64 position;
  GstBuffer *buffers[MOST_FILES];
  gboolean is_read[MOST_FILES];
} Job;

static void read_file(void *data, int64_t file, int thread) {
  Job *job = data;
  const GstCudaMatrixFormat *format = job->format;
  GstCudaMatrixShape shape, expected = {format->type, format->width, format->height};
  g_autoptr(GstCudaMatrixReader) reader =
      gst_cuda_matrix_reader_new_ahead(job->reader, (guint)file);
  if (!reader || gst_cuda_matrix_reader_find(reader, 0, &shape, NULL) != GST_FLOW_OK ||
      !gst_cuda_matrix_shape_equal(&shape, &expected) ||
      !gst_cuda_matrix_source_fill(reader, format, job->buffers[file], NULL))
    return;
  gst_cuda_matrix_timeline_stamp(job->timeline, job->position + file,
                                 gst_cuda_matrix_reader_stamp(reader), job->buffers[file]);
  job->is_read[file] = gst_cuda_matrix_reader_is_single(reader);
}

/* Only buffers that are to be had at once: downstream may be waiting for the first. */
static gint64 acquire(GstBaseSrc *source, gint64 most, GstBuffer **buffers) {
  g_autoptr(GstBufferPool) pool = gst_base_src_get_buffer_pool(source);
  GstBufferPoolAcquireParams params = {.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
  gint64 count = 0;
  while (pool && count < most &&
         gst_buffer_pool_acquire_buffer(pool, &buffers[count], &params) == GST_FLOW_OK)
    count++;
  return count;
}

void gst_cuda_matrix_read_singles(GstBaseSrc *source, GstCudaMatrixReader *reader,
                                  const GstCudaMatrixFormat *format,
                                  const GstCudaMatrixTimeline *timeline, gint64 position,
                                  gint64 most, GQueue *frames) {
  most = MIN(MIN(most, gst_cuda_matrix_reader_files_ahead(reader)), MOST_FILES);
  most = MIN(most, MOST_BYTES / (gint64)format->size);
  CmWorkers *workers =
      most > 1 ? gst_cuda_matrix_input_workers(gst_cuda_matrix_reader_input(reader)) : NULL;
  if (!workers || cm_workers_count(workers) == 1)
    return;
  Job job = {reader, format, timeline, .position = position};
  gint64 count =
      acquire(source, MIN(most, FILES_PER_THREAD * cm_workers_count(workers)), job.buffers);
  cm_workers_run(workers, count, read_file, &job);
  guint n_read = 0;
  for (; n_read < count && job.is_read[n_read]; n_read++)
    g_queue_push_tail(frames, job.buffers[n_read]);
  for (gint64 file = n_read; file < count; file++)
    gst_buffer_unref(job.buffers[file]);
  GST_LOG_OBJECT(source, "read %u files at once", n_read);
  gst_cuda_matrix_reader_pass_files(reader, n_read);
}

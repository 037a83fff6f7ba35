/* The sink of a session. It gathers tables and frames into batches, in the thread that brings them.
 * It needs no preroll, and does not wait for the clock. Any thread. */
#pragma once

#include "plugin/binding/batch.h"

G_BEGIN_DECLS

G_DECLARE_FINAL_TYPE(GstCudaMatrixCollector, gst_cuda_matrix_collector, GST, CUDA_MATRIX_COLLECTOR,
                     GstElement)

typedef struct {
  gint64 tables, frames; /* whether to keep them */
  gint64 newest;         /* whether to hold the latest frame as it is */
  gint64 gpu;            /* on which frames are kept; or -1 */
  gint64 most_frames;    /* that are expected; or 0 */
  gint64 most_bytes;     /* that may wait before upstream is held up; or 0 */
} GstCudaMatrixWanted;

void gst_cuda_matrix_collector_want(GstCudaMatrixCollector *self,
                                    const GstCudaMatrixWanted *wanted);

/* Upstream is no longer held up. */
void gst_cuda_matrix_collector_open(GstCudaMatrixCollector *self);

/* Says whether the pipeline has ended or failed. */
void gst_cuda_matrix_collector_set_ended(GstCudaMatrixCollector *self, gboolean ended);

/* Waits for the end or, with `for_batch`, also for a batch. Returns whether it has ended. */
gboolean gst_cuda_matrix_collector_wait(GstCudaMatrixCollector *self, gint64 microseconds,
                                        gboolean for_batch);

/* The oldest batch, or NULL. */
GstCudaMatrixBatch *gst_cuda_matrix_collector_take(GstCudaMatrixCollector *self);

/* The latest frame, or NULL; and how many came before it. */
GstSample *gst_cuda_matrix_collector_newest(GstCudaMatrixCollector *self, gint64 *index);

G_END_DECLS

/* What an element has moved, for its `stats`. Its frames keep this alive, since they can be
 * downloaded after it has gone. Any thread. */
#pragma once

#include <gst/gst.h>
#include <stdatomic.h>

G_BEGIN_DECLS

/* How a frame reached the back end. */
typedef enum {
  GST_CUDA_MATRIX_PATH_NONE,
  GST_CUDA_MATRIX_PATH_HOST,
  GST_CUDA_MATRIX_PATH_CUDA_MEMORY,
  GST_CUDA_MATRIX_PATH_RESIDENT,
  GST_CUDA_MATRIX_PATH_POOL,
  GST_CUDA_MATRIX_PATH_PINNED_IN_PLACE,
  GST_CUDA_MATRIX_PATH_STAGED,
} GstCudaMatrixPath;

typedef struct {
  _Atomic guint64 frames_out, nanoseconds;
  GstClockTime latest_result; /* the pushing thread's */
  guint8 apart[128];          /* another thread writes the next for each frame */
  _Atomic guint64 frames_in, uploads, bytes_up, downloads, bytes_down;
  _Atomic GstCudaMatrixPath path; /* the latest frame's */
  atomic_bool looked_at;          /* downstream maps the frames, so download them ahead */
  atomic_bool failed;             /* the first error is the cause, and the only one posted */
  GWeakRef element;

  GMutex lock;     /* over the next two */
  GThread *poster; /* while the cause is on its way to the bus */
  GCond posted;
} GstCudaMatrixStats;

GstCudaMatrixStats *gst_cuda_matrix_stats_new(GstElement *element);
GstCudaMatrixStats *gst_cuda_matrix_stats_ref(GstCudaMatrixStats *stats);
void gst_cuda_matrix_stats_unref(GstCudaMatrixStats *stats);

/* Logs the path when it changes. */
void gst_cuda_matrix_stats_note_path(GstCudaMatrixStats *stats, GstElement *element,
                                     GstCudaMatrixPath path);

/* Takes the error, and posts it from the element unless one has been. */
void gst_cuda_matrix_stats_post_error(GstCudaMatrixStats *stats, GError *error);

/* Whoever hears of a failure may post an error of its own. So this and the function above return
 * only when the cause is on the bus, even if another thread is posting it. */
gboolean gst_cuda_matrix_stats_has_failed(GstCudaMatrixStats *stats);

GstStructure *gst_cuda_matrix_stats_to_structure(GstCudaMatrixStats *stats);

G_END_DECLS

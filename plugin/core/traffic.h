/* What an element has moved, for its `stats`. Its frames keep this alive, since they can be
 * downloaded after it has gone. Any thread. */
#pragma once

#include <gst/gst.h>
#include <stdatomic.h>

G_BEGIN_DECLS

/* How a frame reached the back end. */
typedef enum {
  GST_CUDA_MATRIX_WAY_NONE,
  GST_CUDA_MATRIX_WAY_HOST,
  GST_CUDA_MATRIX_WAY_CUDA_MEMORY,
  GST_CUDA_MATRIX_WAY_RESIDENT,
  GST_CUDA_MATRIX_WAY_POOL,
  GST_CUDA_MATRIX_WAY_PINNED_IN_PLACE,
  GST_CUDA_MATRIX_WAY_STAGED,
} GstCudaMatrixWay;

typedef struct {
  _Atomic guint64 frames_in, frames_out, nanoseconds;
  _Atomic guint64 uploads, bytes_up, downloads, bytes_down;
  _Atomic GstCudaMatrixWay way; /* the latest frame's */
  atomic_bool looked_at;        /* downstream maps the frames, so download them ahead */
  atomic_bool failed;           /* the first error is the cause, and the only one posted */
  GWeakRef element;

  GMutex lock;     /* over the next two */
  GThread *poster; /* while the cause is on its way to the bus */
  GCond posted;
} GstCudaMatrixTraffic;

GstCudaMatrixTraffic *gst_cuda_matrix_traffic_new(GstElement *element);
GstCudaMatrixTraffic *gst_cuda_matrix_traffic_ref(GstCudaMatrixTraffic *traffic);
void gst_cuda_matrix_traffic_unref(GstCudaMatrixTraffic *traffic);

/* Logs the way when it changes. */
void gst_cuda_matrix_traffic_note_way(GstCudaMatrixTraffic *traffic, GstElement *element,
                                      GstCudaMatrixWay way);

/* Takes the error, and posts it from the element unless one has been. */
void gst_cuda_matrix_traffic_post_error(GstCudaMatrixTraffic *traffic, GError *error);

/* Whoever hears of a failure may post an error of its own. So this and the function above return
 * only when the cause is on the bus, even if another thread is posting it. */
gboolean gst_cuda_matrix_traffic_has_failed(GstCudaMatrixTraffic *traffic);

GstStructure *gst_cuda_matrix_traffic_report(GstCudaMatrixTraffic *traffic);

G_END_DECLS

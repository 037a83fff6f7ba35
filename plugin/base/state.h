/* The inside of the base class, which only the files of plugin/base/ share. */
#pragma once

#include "plugin/base/base.h"
#include "plugin/base/engine.h"
#include "plugin/base/ring.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_BACKEND_AUTO,
  GST_CUDA_MATRIX_BACKEND_CUDA,
  GST_CUDA_MATRIX_BACKEND_CPU,
} GstCudaMatrixBackend;

typedef struct {
  GstCudaMatrixBackend backend;
  gint device_id;
  guint depth, threads;
} GstCudaMatrixChoices;

typedef struct {
  GstPad *sink, *source;
  GstCudaMatrixRing ring;
  gint changed; /* atomic: `configure` is due */

  /* Written under the object lock, which the streaming thread need not take to read them. */
  GstCudaMatrixChoices wanted, chosen; /* the properties, and what they were at the start */
  GstCudaMatrixBackend active;
  GstCudaMatrixDevice *device;
  GstCudaMatrixStats *stats;
  GstClockTime frame_duration;

  /* The streaming thread's. It changes `engine` and `format` only while the ring is empty. */
  GstCudaMatrixEngine *engine;
  guint configuration; /* counts the calls of `configure` */
  GstCaps *caps;
  GstCudaMatrixFormat format, cropped;
  GstSegment segment;
  GstCudaMatrixFollowers followers;
  GQueue held_events; /* sticky ones that may not overtake the first source caps */
} GstCudaMatrixState;

GstCudaMatrixState *gst_cuda_matrix_base_state(gpointer self);

/* backend_choice.c: opens the back end that the properties ask for. */
gboolean gst_cuda_matrix_open_backend(GstCudaMatrixBase *self, GError **error);
void gst_cuda_matrix_close_backend(GstCudaMatrixBase *self);
/* Makes sure of an engine, in the context of the buffer's CUDA memory if that is allowed. */
GstFlowReturn gst_cuda_matrix_ready_backend(GstCudaMatrixBase *self, GstBuffer *buffer,
                                            GError **error);

/* stream.c: buffers and events. */
void gst_cuda_matrix_stream_init(GstCudaMatrixBase *self);
void gst_cuda_matrix_stream_forget(GstCudaMatrixBase *self);

/* ordered_error.c: both take an error, and post it once the earlier frames have been delivered. */
/* On the streaming thread. FALSE where a flush has taken the frame, and its error with it. */
gboolean gst_cuda_matrix_error_from_upstream(GstCudaMatrixState *state, GError *error);
/* While the oldest frame is being finished. */
void gst_cuda_matrix_error_from_ring(GstCudaMatrixState *state, GError *error);

/* query.c */
gboolean gst_cuda_matrix_query(GstPad *pad, GstObject *parent, GstQuery *query);

G_END_DECLS

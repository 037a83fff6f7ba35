/* The instance and the class of base.h, apart from its GType, so that the parts of the base class
 * do not depend on the whole. */
#pragma once

#include "plugin/base/slot.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixState GstCudaMatrixState;

typedef struct {
  GstElement parent;
  GstCudaMatrixState *state;
  /* GObject's own pointer shares a cache line with the count of references, which each push from
   * upstream changes. */
  gconstpointer klass;
  gint changed; /* atomic: `configure` is due */
} GstCudaMatrixBase;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixBase, gst_object_unref)

typedef struct {
  GstElementClass parent_class;

  /* An element sets these. The functions are optional, and run on the streaming thread. */
  const CmOperationInfo *descriptor;
  gsize job_size;
  /* Releases what a job holds, when its slot is freed. */
  void (*clear_job)(gpointer job);
  /* Takes over the properties before a frame, after gst_cuda_matrix_base_changed(), a `restart` or
   * a new format. `format` has the size of the cropped frame. */
  gboolean (*configure)(GstCudaMatrixBase *self, const GstCudaMatrixFormat *format, GError **error);
  /* Forgets earlier frames: after a flush, and at the stop. */
  void (*restart)(GstCudaMatrixBase *self);
  /* The frames' size, type or colour format has changed. */
  void (*reshape)(GstCudaMatrixBase *self);
  /* After streaming has ended: drops what the next start is to read anew. It must chain up. */
  void (*stop)(GstCudaMatrixBase *self);
  /* Sees each serialized event before it is forwarded; returns it, or one in its place. */
  GstEvent *(*filter_event)(GstCudaMatrixBase *self, GstEvent *event);

  /* Transforms only: the caps that can stand on the other pad; `direction` is that of the pad
   * which has `caps`. */
  GstCaps *(*other_caps)(GstCudaMatrixBase *self, GstPadDirection direction, GstCaps *caps);

  /* meter.c and transform.c set the rest. */
  /* After `configure`: settles the source caps. `forced` after new caps or a reconfigure event. */
  GstFlowReturn (*negotiate)(GstCudaMatrixBase *self, gboolean forced, GError **error);
  GstFlowReturn (*begin_frame)(GstCudaMatrixBase *self, GstCudaMatrixSlot *slot, GError **error);
  /* On the pushing thread, once the job has finished. Returns the buffer to push; NULL on an error,
   * or where the frame has no output. */
  GstBuffer *(*end_frame)(GstCudaMatrixBase *self, GstCudaMatrixSlot *slot, GError **error);
  /* Optional, in place of that and before the job has finished: the same buffer, if whoever reads
   * its memory is sure to wait for the job; else NULL. */
  GstBuffer *(*hand_on)(GstCudaMatrixBase *self, GstCudaMatrixSlot *slot, GError **error);
  /* Optional, at the end of the stream and before `reshape`: where a frame is still owed, an empty
   * buffer with its times and metas. */
  GstBuffer *(*take_rest)(GstCudaMatrixBase *self);

  gboolean passes_memory; /* downstream gets the very memory that came in, and its caps */
} GstCudaMatrixBaseClass;

#define GST_CUDA_MATRIX_BASE_CLASS(klass) ((GstCudaMatrixBaseClass *)(klass))
#define GST_CUDA_MATRIX_BASE_GET_CLASS(self)                                                       \
  ((const GstCudaMatrixBaseClass *)((const GstCudaMatrixBase *)(self))->klass)

/* Asks for `configure` before the next frame. Any thread, with or without the object lock. */
static inline void gst_cuda_matrix_base_changed(gpointer self) {
  g_atomic_int_set(&((GstCudaMatrixBase *)self)->changed, TRUE);
}

G_END_DECLS

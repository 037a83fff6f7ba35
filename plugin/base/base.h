/* The base of the compute elements. It owns the pads, the choice of back end, the frames in flight,
 * events, flushing and errors. Elements derive from meter.h or transform.h. */
#pragma once

#include "plugin/base/slot.h"
#include "plugin/common/error.h"
#include "plugin/common/property.h"

G_BEGIN_DECLS

#define GST_TYPE_CUDA_MATRIX_BASE (gst_cuda_matrix_base_get_type())
G_DECLARE_DERIVABLE_TYPE(GstCudaMatrixBase, gst_cuda_matrix_base, GST, CUDA_MATRIX_BASE, GstElement)

struct _GstCudaMatrixBaseClass {
  GstElementClass parent_class;

  /* An element sets these. The functions are optional, and run on the streaming thread. */
  CmOperation operation; /* old */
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
  /* On the pushing thread, once the job has finished. Returns the buffer to push. */
  GstBuffer *(*end_frame)(GstCudaMatrixBase *self, GstCudaMatrixSlot *slot, GError **error);

  gboolean passes_memory; /* downstream gets the very memory that came in, and its caps */
};

/* Adds both pad templates, for every frame that the plugin reads; `source` replaces the source
 * pad's caps where it is given, and is taken. */
void gst_cuda_matrix_base_class_add_pads(GstCudaMatrixBaseClass *klass, GstCaps *source);

/* Asks for `configure` before the next frame. Any thread, with or without the object lock. */
void gst_cuda_matrix_base_changed(gpointer self);

G_END_DECLS

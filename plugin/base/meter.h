/* The base of the elements that pass each frame on with records attached. It has the properties
 * `post-messages`, `interval` and `component`. */
#pragma once

#include "plugin/base/base.h"
#include "plugin/results/meta.h"

G_BEGIN_DECLS

#define GST_TYPE_CUDA_MATRIX_METER (gst_cuda_matrix_meter_get_type())
G_DECLARE_DERIVABLE_TYPE(GstCudaMatrixMeter, gst_cuda_matrix_meter, GST, CUDA_MATRIX_METER,
                         GstCudaMatrixBase)

struct _GstCudaMatrixMeterClass {
  GstCudaMatrixBaseClass parent_class;

  /* Streaming thread: fills the slot's job for the measured component and launches it, unless the
   * frame has no record. Returns a reference to the frame's declaration, or NULL on an error.
   * A new `component` resets the element, as a new format does. */
  GstCaps *(*submit)(GstCudaMatrixMeter *self, GstCudaMatrixSlot *slot, const CmView *view,
                     guint component, GError **error);
  /* Pushing thread, only after a launch: turns the job's results into records. */
  gboolean (*report)(GstCudaMatrixMeter *self, GstCudaMatrixSlot *slot, GError **error);
};

/* While reporting: a new record of this frame, with its first four fields, for the caller to fill
 * but not to free. */
GstStructure *gst_cuda_matrix_meter_add_record(GstCudaMatrixMeter *self);

/* While reporting, at most once: the measured component in host memory, downloaded if need be. */
gboolean gst_cuda_matrix_meter_read_on_host(GstCudaMatrixMeter *self, CmView *view, GError **error);

G_END_DECLS

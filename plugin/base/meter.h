/* The base of the elements that pass each frame on with a table of records attached. It has the
 * properties `post-messages`, `interval` and `component`. */
#pragma once

#include "caps/table.h"
#include "plugin/base/base.h"
#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

/* One measured component of a frame. */
typedef struct {
  CmView view; /* in the back end's memory */
  guint component;
  guint index;       /* its place among those measured; each has a job of its own */
  const gchar *name; /* static, as in "R"; NULL where the frame has no other */
  GstCudaMatrixInvalid invalid;
} GstCudaMatrixMeasured;

/* A further operation on the same matrix, whose results go into the same records. It shares the
 * lane with the element's own, so it delivers into memory of its job. */
typedef struct {
  const CmOperationInfo *operation;
  gpointer job;
} GstCudaMatrixExtra;

enum { GST_CUDA_MATRIX_MAX_EXTRAS = 4 };

#define GST_TYPE_CUDA_MATRIX_METER (gst_cuda_matrix_meter_get_type())
G_DECLARE_DERIVABLE_TYPE(GstCudaMatrixMeter, gst_cuda_matrix_meter, GST, CUDA_MATRIX_METER,
                         GstCudaMatrixBase)

struct _GstCudaMatrixMeterClass {
  GstCudaMatrixBaseClass parent_class;

  /* Streaming thread: fills the slot's job and launches it, unless there is to be no record. A new
   * `component` restarts the element, as a flush does. */
  gboolean (*submit)(GstCudaMatrixMeter *self, GstCudaMatrixSlot *slot,
                     const GstCudaMatrixMeasured *matrix, GError **error);
  /* Optional, on both threads: the extras of a slot's job that has been submitted. Returns how
   * many. They run once, and are complete before `report`. */
  guint (*list_extras)(gpointer job, GstCudaMatrixExtra extras[GST_CUDA_MATRIX_MAX_EXTRAS]);
  /* Optional, after `submit` where settings have changed: may add to the declaration, and returns
   * the flags that choose among the fields. */
  guint (*declare)(GstCudaMatrixMeter *self, GstStructure *declaration);
  /* Pushing thread, only after a launch: calls gst_cuda_matrix_meter_add_rows() once. */
  gboolean (*report)(GstCudaMatrixMeter *self, GstCudaMatrixSlot *slot, GError **error);
  /* Optional, on that thread after a frame's last `report`: adds metas to the output. */
  void (*annotate)(GstCudaMatrixMeter *self, GstBuffer *output);
};

/* While submitting: what `declare` gives has changed, although no property has. */
void gst_cuda_matrix_meter_redeclare(GstCudaMatrixMeter *self);

/* While reporting: makes the job's records. */
gboolean gst_cuda_matrix_meter_add_rows(GstCudaMatrixMeter *self, const CmRows *rows,
                                        GError **error);

/* While reporting, at most once: the job's matrix in host memory, downloaded if need be. */
gboolean gst_cuda_matrix_meter_read_on_host(GstCudaMatrixMeter *self, CmView *view, GError **error);

G_END_DECLS

/* The base of the elements that make new frames. It negotiates the source caps, owns the
 * output pool, and copies timestamps, flags and the metas that no change of the pixels outdates. */
#pragma once

#include "plugin/base/base.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_COPY,    /* into a new buffer */
  GST_CUDA_MATRIX_REWRITE, /* within the input's memory, and its planes */
  GST_CUDA_MATRIX_PASS,    /* the input is the output already; nothing is submitted */
  GST_CUDA_MATRIX_GATHER,  /* the job only adds to the element's state, and a gap goes on */
} GstCudaMatrixMode;

typedef struct {
  const GstCudaMatrixFormat *output;
  /* NULL where the frame can be rewritten or passed as far as memory and layout go; else why not,
   * as a clause: "the buffer is shared". */
  const gchar *cannot_rewrite, *cannot_pass;
  gboolean copy_is_faster; /* a rewritten frame would come down into pageable memory */

  GstCudaMatrixMode mode; /* the element's choice; it starts as COPY */
  guint planes;           /* the mask of input planes that it reads; it starts as all */
  /* What the output is to say of its invalid cells; it starts empty, and the input's is dropped. */
  GstCudaMatrixInvalid invalid;
} GstCudaMatrixPlan;

#define GST_TYPE_CUDA_MATRIX_TRANSFORM (gst_cuda_matrix_transform_get_type())
G_DECLARE_DERIVABLE_TYPE(GstCudaMatrixTransform, gst_cuda_matrix_transform, GST,
                         CUDA_MATRIX_TRANSFORM, GstCudaMatrixBase)

/* An element also sets the base's `other_caps`, which answers caps queries on any thread from the
 * properties as they are set. The functions here but `finish` run on the streaming thread, after
 * `configure`, and go by what that took over, so a frame never disagrees with its caps. None of
 * them deals with CUDA memory: they see and give system-memory caps, and this class adds the
 * feature. */
struct _GstCudaMatrixTransformClass {
  GstCudaMatrixBaseClass parent_class;

  /* What can be made of frames with these fixed caps, best first, each structure fixed. NULL, with
   * an error, where nothing can. */
  GstCaps *(*output_caps)(GstCudaMatrixTransform *self, GstCaps *caps,
                          const GstCudaMatrixFormat *format, GError **error);
  /* Chooses how a frame is made, before any of it is uploaded. */
  gboolean (*plan)(GstCudaMatrixTransform *self, GstCudaMatrixSlot *slot, GstCudaMatrixPlan *plan,
                   GError **error);
  /* Fills the slot's job and launches it. The planes of `slot->frame` and of `to` are in the back
   * end's memory, and are the same ones in a rewrite. `to` is NULL when gathering, and the former
   * have no data in a slot that `is_rest`. */
  gboolean (*submit)(GstCudaMatrixTransform *self, GstCudaMatrixSlot *slot,
                     const GstCudaMatrixFrame *to, GError **error);
  /* Optional, before `submit`: makes regions of interest and detections follow the pixels. They are
   * on the writable `output` already, in the coordinates of the cropped input. */
  void (*move_regions)(GstCudaMatrixTransform *self, const GstCudaMatrixFrame *from,
                       GstBuffer *output);
  /* Optional, at the end of the stream and before a new shape: whether gathered frames are still to
   * come out. If so, `plan` and `submit` get a slot that `is_rest`, with the last one's times. */
  gboolean (*owes_frame)(GstCudaMatrixTransform *self);
  /* Optional, on the pushing thread, once a job has finished: completes the writable output. */
  void (*finish)(GstCudaMatrixTransform *self, GstCudaMatrixSlot *slot,
                 const GstCudaMatrixFormat *format, GstBuffer *output);
  /* With that: whether it needs the job's results. If not, it may come before the job has ended. */
  gboolean (*may_report)(const GstCudaMatrixSlot *slot);
};

G_END_DECLS

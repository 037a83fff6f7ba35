/* The inside of the base class, which only the files of plugin/base/ share. */
#pragma once

#include "plugin/base/class.h"
#include "plugin/base/engine.h"
#include "plugin/base/ring.h"
#include "plugin/base/snapshot.h"
#include "plugin/common/error.h"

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

struct GstCudaMatrixState {
  GstPad *sink, *source;
  GstCudaMatrixRing ring;

  /* Written under the object lock, which the streaming thread need not take to read them. */
  GstCudaMatrixChoices wanted, chosen; /* the properties, and what they were at the start */
  GstCudaMatrixBackend active;
  GstCudaMatrixDevice *device;
  GstCudaMatrixStats *stats;
  GstClockTime frame_duration;

  /* The streaming thread's. It changes `engine` and `format` only while the ring is empty. */
  GstCudaMatrixEngine *engine;
  guint configuration; /* counts the calls of `configure` */
  /* The live properties with which a frame was last begun, and those of a later `configure`. */
  GstCudaMatrixSnapshot *accepted, *on_trial;
  GstCaps *caps;
  GstCudaMatrixFormat format, cropped;
  GstSegment segment;
  gboolean gets_loans; /* see plugin/common/loan.h */
  GstCudaMatrixFollowers followers;
  GQueue held_events; /* sticky ones that may not overtake the first source caps */
};

static inline GstCudaMatrixState *gst_cuda_matrix_base_state(gpointer self) {
  return ((GstCudaMatrixBase *)self)->state;
}

G_END_DECLS

/* One frame in flight, as an element sees it. */
#pragma once

#include "caps/backend.h"
#include "caps/frame.h"

G_BEGIN_DECLS

typedef struct {
  GstBuffer *input;
  GstCudaMatrixFrame frame; /* of the input */
  /* No frame came: the job is to make one of what has been gathered, and `input` has no memory. */
  gboolean is_rest;
  GstClockTime running_time, stream_time;
  /* The class's `job_size` bytes, which begin with the operation's job. Zeroed once, and kept from
   * frame to frame. It is the snapshot of the properties: it holds a copy of, or a reference to,
   * all that is read after `submit` has returned. */
  gpointer job;
} GstCudaMatrixSlot;

G_END_DECLS

/* The subject between two bare pads, which play an upstream and a downstream that a case scripts.
 */
#pragma once

#include "tests/contract/witness.h"

/* Where upstream's frames lie, which decides how they reach a GPU. */
typedef enum {
  WAY_STAGED,          /* in new system memory */
  WAY_POOL,            /* in the pool that the subject proposes */
  WAY_PINNED_IN_PLACE, /* in upstream's own pool, with rows so far apart that pinning pays */
  WAY_RESIDENT,        /* in the output of another compute element */
  WAY_COUNT,
} Way;

/* As the `stats` property names them. */
extern const gchar *const way_names[WAY_COUNT];

#define UPSTREAM_LATENCY (3 * GST_MSECOND)
#define UPSTREAM_MOST_LATENCY (50 * GST_MSECOND)

typedef struct {
  Witness *witness;
  GstPad *source, *sink;
  GstPad *outlet; /* the subject's source pad */

  /* Upstream. */
  Way way;
  guint most_buffers; /* of its own pool; 0 is no limit */
  guint list_length;  /* 0: frames are pushed singly */
  Shape shape;
  GstBufferPool *pool;
  _Atomic guint64 next; /* the number of the next frame */
  atomic_uint accepted; /* frames whose push has returned GST_FLOW_OK */
  GThread *feeder;
  guint64 feed_count;
  GstFlowReturn feed_flow;
  atomic_bool fed;

  /* Downstream. */
  atomic_bool blocked, slow;
  _Atomic GstFlowReturn answer;
  atomic_uint lists; /* that have come */
  GPtrArray *kept;   /* where not NULL, takes each buffer */
} Rig;

/* Leaves the subject in NULL. */
Rig *rig_new(const Trial *trial, Way way);
/* Plays, and sends the events that open a stream of the usual shape. */
void rig_begin(Rig *rig);
/* Both of those, for frames in new system memory. */
Rig *rig_start(const Trial *trial);
/* Takes the subject and both pads to NULL. */
void rig_stop(Rig *rig);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

/* Sends caps, and asks for a pool. */
void rig_set_shape(Rig *rig, Shape shape);
void rig_send(Rig *rig, GstEvent *event);
void rig_send_segment(Rig *rig, GstFormat format);
/* Returns when all that was pushed has come out. */
void rig_drain(Rig *rig);

GstBuffer *rig_next_frame(Rig *rig);
/* Pushes until `count` frames are in or one is refused. */
GstFlowReturn rig_try_push(Rig *rig, guint64 count);
void rig_push(Rig *rig, guint64 count);

/* The same on another thread. */
#define ENDLESS G_MAXUINT64
void rig_feed(Rig *rig, guint64 count);
GstFlowReturn rig_join(Rig *rig);
/* Blocks downstream, and feeds until the subject is full. */
void rig_fill(Rig *rig, const Trial *trial, guint64 count);

void rig_start_flush(Rig *rig);
/* Sends a segment too. */
void rig_stop_flush(Rig *rig);

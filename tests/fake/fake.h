/* A simulated GPU that stands in for gpu/gpu.h, so that a machine without one runs every path of
 * the base class. It computes with the CPU's kernels, but as late as a GPU may: queued work is done
 * only when someone waits for it. It aborts on what a GPU would punish, such as a kernel that reads
 * host memory. Any thread. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint64 calls; /* of entries that can fail */
  guint64 faults;
  gboolean last_fault_refused_pinning;
  guint64 allocations, pins; /* ever made */
  guint64 launches;          /* of jobs */
  guint64 flushes;           /* of groups, that had something to send */
  guint64 pageable_copies;
  gint64 device_bytes, pinned_bytes; /* held now; memory pinned in place counts */
  gint64 objects;                    /* devices, groups, lanes and fences that are open now */
} FakeCounts;

FakeCounts fake_counts(void);

/* While held, no work finishes. */
void fake_hold(gboolean held);

/* Fails the `nth` call from now, counted from 1; 0 mends the device. A `lost` device fails every
 * call after that one too. */
void fake_fail(guint64 nth, gboolean lost);

/* While unplugged, the machine has no GPU to open. */
void fake_unplug(gboolean unplugged);

/* What the text of each injected fault holds. */
#define FAKE_FAULT "simulated fault"

G_END_DECLS

/* A simulated GPU that stands in for gpu/gpu.h, so that a machine without one runs every path of
 * the base class. It computes with the CPU's kernels, but as late as a GPU may: queued work is done
 * only when someone waits for it. It aborts on what a GPU would punish, such as a kernel that reads
 * host memory. Any thread. */
#pragma once

#include "tests/fake/counts.h"

G_BEGIN_DECLS

FakeCounts fake_counts(void);

/* While held, no work finishes. */
void fake_hold(gboolean held);

/* Fails the `nth` call from now, counted from 1; 0 mends the device. A `lost` device fails every
 * call after that one too. */
void fake_fail(guint64 nth, gboolean lost);

/* While unplugged, the machine has no GPU to open. */
void fake_unplug(gboolean unplugged);

G_END_DECLS

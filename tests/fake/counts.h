/* What the simulated GPU has been asked for. */
#pragma once

#include <glib.h>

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

/* What the text of each injected fault holds. */
#define FAKE_FAULT "simulated fault"

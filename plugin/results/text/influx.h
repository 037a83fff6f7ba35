/* Records in InfluxDB's line protocol. */
#pragma once

#include "plugin/results/text/rows.h"

G_BEGIN_DECLS

/* Appends a line for each row of a frame's tables, at `time` in nanoseconds since 1970. A point
 * replaces any other with its tags and time, so one that repeats both gets the next nanosecond.
 * Returns the latest time that was written. */
gint64 gst_cuda_matrix_influx_append(GString *out, const GstCudaMatrixRows *tables, guint count,
                                     gint64 time);

G_END_DECLS

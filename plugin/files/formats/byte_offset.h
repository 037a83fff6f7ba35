/* CBF's byte-offset compression: each value as a step from the one before, in one signed byte, or
 * after the least value of each size in the next size, up to eight bytes. */
#pragma once

#include <glib.h>

#include "cpu/workers.h"

G_BEGIN_DECLS

/* The decoder reads, and ignores, so many bytes after the stream. */
enum { GST_CUDA_MATRIX_BYTE_OFFSET_PADDING = 16 };

/* FALSE unless the stream holds exactly `count` values. `workers` may be NULL. */
gboolean gst_cuda_matrix_byte_offset_decode(const guint8 *stream, gsize size, gpointer cells,
                                            gsize count, gint cell_size, CmWorkers *workers);

G_END_DECLS

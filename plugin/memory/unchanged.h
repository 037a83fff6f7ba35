/* Which of a frame's tables still describe its pixels. Tables outlast every element, so beside them
 * travel two small metas, tagged so that whatever moves or recomputes the pixels drops them. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_UNCHANGED_PLACES, /* neither flipped nor turned; a new size shows by itself */
  GST_CUDA_MATRIX_UNCHANGED_VALUES, /* nor recomputed */
} GstCudaMatrixUnchanged;

/* For a writable frame that has just been measured for the table with this index. */
void gst_cuda_matrix_unchanged_mark(GstBuffer *frame, guint table);

/* The first table since whose making that much is unchanged; G_MAXUINT where there is none. */
guint gst_cuda_matrix_unchanged_since(GstBuffer *frame, GstCudaMatrixUnchanged what);

/* Whether a meta is the one for the places, which a frame that is made from this one inherits
 * until gst_cuda_matrix_unchanged_forget_places() is called on it. */
gboolean gst_cuda_matrix_unchanged_is_places(const GstMeta *meta);
void gst_cuda_matrix_unchanged_forget_places(GstBuffer *frame);

G_END_DECLS

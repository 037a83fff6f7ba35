/* The element before the user's first one. Arrays are pushed from its source pad; the frames of a
 * source pass through it, and are counted, held back, or cut to a range. Any thread. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

G_DECLARE_FINAL_TYPE(GstCudaMatrixEntry, gst_cuda_matrix_entry, GST, CUDA_MATRIX_ENTRY, GstElement)

/* For a decoder, before it starts: numbers its frames from 0, and passes `count` from `first` on;
 * with -1, all the rest. */
void gst_cuda_matrix_entry_set_range(GstCudaMatrixEntry *self, gint64 first, gint64 count);

/* Before the start: whatever upstream's segments say, a frame's running time is its timestamp. */
void gst_cuda_matrix_entry_ignore_segments(GstCudaMatrixEntry *self);

/* Lets so many more frames pass, and then holds the source up. 0 does so now, and -1 never. */
void gst_cuda_matrix_entry_permit(GstCudaMatrixEntry *self, gint64 count);

/* For good: a source that would be held back ends instead. So does a decoder, which would take
 * an early end of its file for damage; for that, this returns TRUE. */
gboolean gst_cuda_matrix_entry_release(GstCudaMatrixEntry *self);

/* How many frames have passed. */
gint64 gst_cuda_matrix_entry_passed(GstCudaMatrixEntry *self);

/* How many will in all; -1 where the source cannot tell. */
gint64 gst_cuda_matrix_entry_total(GstCudaMatrixEntry *self);

G_END_DECLS

/* What the elements' properties share. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* For properties that are read at the start, and for those that take effect between two frames. */
#define GST_CUDA_MATRIX_PARAM_READY                                                                \
  (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)
#define GST_CUDA_MATRIX_PARAM_LIVE                                                                 \
  (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)

/* A member that has the C type of its property: a string, an enum, flags, a boolean, a double or an
 * integer of 32 or 64 bits. An array of numbers is a GArray of gdouble, which is replaced and never
 * changed. */
void gst_cuda_matrix_member_store(gpointer member, const GValue *value);
void gst_cuda_matrix_member_load(gconstpointer member, GValue *value);

/* The same, with the element's object lock taken. */
void gst_cuda_matrix_member_set(GObject *element, gpointer member, const GValue *value);
void gst_cuda_matrix_member_get(GObject *element, gconstpointer member, GValue *value);

#define GST_CUDA_MATRIX_TYPE_AUTO (-1)

/* Registers an enum of each CmType and of "auto", whose meaning is `auto_blurb`. */
GType gst_cuda_matrix_register_cell_types(const gchar *name, const gchar *auto_blurb);

G_END_DECLS

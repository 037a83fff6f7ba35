/* Properties that are plain members of an element, guarded by its object lock: strings, enums,
 * booleans, gint, guint, gdouble and, to be read only, guint64. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

void gst_cuda_matrix_member_set(GObject *element, gpointer member, const GValue *value);
void gst_cuda_matrix_member_get(GObject *element, gconstpointer member, GValue *value);

/* The enum type of this name, registered on first use. `values` must last. */
GType gst_cuda_matrix_enum_type(const gchar *name, const GEnumValue *values);

G_END_DECLS

/* Properties as text. An element is given by its name, or by its factory where it is the only one
 * of that. Any thread. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Whether an element is one that the binding has added. */
gboolean gst_cuda_matrix_is_internal(GstElement *element);

/* A reference; or NULL, with an error that lists the names there are. */
GstElement *gst_cuda_matrix_find_element(GstBin *bin, const gchar *element, GError **error);

/* A string is taken as it is, and any other value as gst-launch-1.0 spells it. NULL is the default.
 */
gboolean gst_cuda_matrix_setting_write(GstBin *bin, const gchar *element, const gchar *property,
                                       const gchar *text, GError **error);

/* A letter for the kind, and then the value: n for none, b for a boolean, i and f for numbers, s
 * for anything else as text. After l, a list, and d, a structure, each item has a line of its own;
 * in a structure that begins with its name and a tab. */
gchar *gst_cuda_matrix_setting_read(GstBin *bin, const gchar *element, const gchar *property,
                                    GError **error);

G_END_DECLS

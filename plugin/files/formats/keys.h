/* Headers of "key = value" or "Key: value" items, as EDF, CBF and ImageJ write them. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* Items end at any of `ends`, and have `between` after their key. Keys are in lower case, and
 * neither they nor values have space around them. */
GHashTable *gst_cuda_matrix_keys_parse(const gchar *text, gsize size, const gchar *ends,
                                       gchar between);

/* "" where the key is absent. */
const gchar *gst_cuda_matrix_keys_text(GHashTable *keys, const gchar *key);

/* NaN where the key is absent or its value does not begin with a number. */
gdouble gst_cuda_matrix_keys_number(GHashTable *keys, const gchar *key);

/* Leaves `count` as it is where the key is absent, and fails unless it is a whole number from 0. */
gboolean gst_cuda_matrix_keys_count(GstCudaMatrixReader *reader, GHashTable *keys, const gchar *key,
                                    gint64 *count, GError **error);

G_END_DECLS

/* Formats that people bring and that are not read: each is told what it is, and how to convert. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  const gchar *name;
  const gchar *extensions; /* separated by spaces */
  gsize offset;
  const gchar *signature; /* NULL where only the extension tells */
  gsize length;
  const gchar *advice;
} GstCudaMatrixForeignFormat;

/* Both give NULL for none. */
const GstCudaMatrixForeignFormat *gst_cuda_matrix_foreign_by_signature(const guint8 *head,
                                                                       gsize size);
const GstCudaMatrixForeignFormat *gst_cuda_matrix_foreign_by_extension(const gchar *path);

/* Whether a path ends in one of `extensions`, in any case. */
gboolean gst_cuda_matrix_has_extension(const gchar *path, const gchar *extensions);

G_END_DECLS

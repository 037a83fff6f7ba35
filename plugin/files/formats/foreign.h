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
  gboolean is_text; /* so that it could be taken for a table of numbers */
  const gchar *advice;
} GstCudaMatrixForeignFormat;

/* By a file's name and first bytes; with `only_text`, among the formats that are text.
 * Both give NULL for none. */
const GstCudaMatrixForeignFormat *gst_cuda_matrix_foreign_recognise(const gchar *path,
                                                                    const guint8 *head, gsize size,
                                                                    gboolean only_text);
const GstCudaMatrixForeignFormat *gst_cuda_matrix_foreign_by_extension(const gchar *path);

/* Whether a path ends in one of `extensions`, in any case. */
gboolean gst_cuda_matrix_has_extension(const gchar *path, const gchar *extensions);

G_END_DECLS

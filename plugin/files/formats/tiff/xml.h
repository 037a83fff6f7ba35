/* XML in a tag, an element at a time, through GMarkup. */
#pragma once

#include "plugin/files/input.h"

G_BEGIN_DECLS

/* Names have no prefix of a namespace. `attributes` borrows its strings for the call. */
typedef struct {
  void (*begin)(gpointer user, const gchar *name, GHashTable *attributes);
  void (*text)(gpointer user, const gchar *name, const gchar *text);
} GstCudaMatrixXmlHandler;

gboolean gst_cuda_matrix_xml_parse(const GstCudaMatrixInput *input, const gchar *text,
                                   const GstCudaMatrixXmlHandler *handler, gpointer user,
                                   GError **error);

G_END_DECLS

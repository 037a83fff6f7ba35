#include "plugin/common/warning.h"

#include "plugin/common/error.h"

void gst_cuda_matrix_warn(gpointer element, const gchar *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree gchar *bytes = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree gchar *text = g_utf8_make_valid(bytes, -1);
  GST_ELEMENT_WARNING(element, RESOURCE, SETTINGS, ("%s", text), (NULL));
}

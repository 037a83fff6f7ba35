#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_matrixview(GstPlugin *plugin) {
  return TRUE;
}

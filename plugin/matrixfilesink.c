#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_matrixfilesink(GstPlugin *plugin) {
  return TRUE;
}

#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_matrixfilesrc(GstPlugin *plugin) {
  return TRUE;
}

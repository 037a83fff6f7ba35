#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_cudareduce(GstPlugin *plugin) {
  return TRUE;
}

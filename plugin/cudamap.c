#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_cudamap(GstPlugin *plugin) {
  return TRUE;
}

#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_cudapairdist(GstPlugin *plugin) {
  return TRUE;
}

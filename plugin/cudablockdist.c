#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_cudablockdist(GstPlugin *plugin) {
  return TRUE;
}

#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_metricsgate(GstPlugin *plugin) {
  return TRUE;
}

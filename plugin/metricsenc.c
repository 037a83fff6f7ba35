#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_metricsenc(GstPlugin *plugin) {
  return TRUE;
}

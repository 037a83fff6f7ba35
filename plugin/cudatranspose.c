#include "plugin/elements.h"

/* PLACEHOLDER */
gboolean gst_element_register_cudatranspose(GstPlugin *plugin) {
  return TRUE;
}

/* Stands in for dectrissrc in a build without libzmq or libcbor. */
#include "plugin/elements/elements.h"

gboolean gst_element_register_dectrissrc(GstPlugin *plugin) {
  return TRUE;
}

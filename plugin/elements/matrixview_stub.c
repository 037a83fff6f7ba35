/* Stands in for matrixview in a build without cairo. */
#include "plugin/elements/elements.h"

gboolean gst_element_register_matrixview(GstPlugin *plugin) {
  return TRUE;
}

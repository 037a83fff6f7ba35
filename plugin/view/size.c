#include "plugin/view/size.h"

#include <math.h>

/* Fixes one side at the nearest to a length, and returns what it became. */
static double fixate_side(GstStructure *fields, const gchar *side, double length, gboolean even) {
  gint pixels = (gint)CLAMP(round(length), 1, GST_CUDA_MATRIX_LONGEST_PICTURE_SIDE);
  gst_structure_fixate_field_nearest_int(fields, side, even ? GST_ROUND_UP_2(pixels) : pixels);
  gst_structure_get_int(fields, side, &pixels);
  return pixels;
}

void gst_cuda_matrix_picture_size_fixate(GstStructure *fields, double natural_width,
                                         double natural_height, gboolean even) {
  double aspect = natural_width / natural_height;
  gint height;
  double wanted = gst_structure_get_int(fields, "height", &height)
                      ? height * aspect
                      : fmin(natural_width, GST_CUDA_MATRIX_LONGEST_PICTURE_SIDE * aspect);
  fixate_side(fields, "height", fixate_side(fields, "width", wanted, even) / aspect, even);
  if (gst_structure_has_field(fields, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(fields, "pixel-aspect-ratio", 1, 1);
  else
    gst_structure_set(fields, "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, NULL);
}

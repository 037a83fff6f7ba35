#include "plugin/common/component.h"

#include "caps/frame.h"
#include "plugin/common/error.h"

GParamSpec *gst_cuda_matrix_component_property(const gchar *blurb, GParamFlags flags) {
  return g_param_spec_int("component", "Component", blurb, GST_CUDA_MATRIX_COMPONENT_AUTO,
                          GST_VIDEO_MAX_COMPONENTS - 1, GST_CUDA_MATRIX_COMPONENT_AUTO, flags);
}

GParamSpec *gst_cuda_matrix_single_component_property(GParamFlags flags) {
  return gst_cuda_matrix_component_property(
      "Which component of a colour frame is taken, from 0: Y, U, V or R, G, B, A. -1 is the "
      "luma of YUV, and refuses RGB",
      flags);
}

static gboolean is_rgb(const GstCudaMatrixFormat *format) {
  return format->kind == GST_CUDA_MATRIX_KIND_VIDEO && GST_VIDEO_INFO_IS_RGB(&format->video);
}

gboolean gst_cuda_matrix_choose_components(const GstCudaMatrixFormat *format, gint property,
                                           GstCudaMatrixComponents *chosen, GError **error) {
  if (property == GST_CUDA_MATRIX_COMPONENT_AUTO)
    *chosen = (GstCudaMatrixComponents){0, is_rgb(format) ? 3 : 1};
  else
    *chosen = (GstCudaMatrixComponents){(guint)property, 1};
  return gst_cuda_matrix_planes_of(format, chosen->first, error) != 0;
}

gboolean gst_cuda_matrix_choose_component(const GstCudaMatrixFormat *format, gint property,
                                          guint *chosen, GError **error) {
  GstCudaMatrixComponents components;
  if (!gst_cuda_matrix_choose_components(format, property, &components, error))
    return FALSE;
  *chosen = components.first;
  return components.count == 1 ||
         GST_CUDA_MATRIX_REFUSE(
             error,
             "The frames are in colour (%s), and this element keeps one matrix of each: set "
             "component to 0 for red, 1 for green or 2 for blue, or convert to grey first, as with "
             "videoconvert ! video/x-raw,format=GRAY8",
             format->video.finfo->name);
}

const gchar *gst_cuda_matrix_component_name(const GstCudaMatrixFormat *format, guint component) {
  static const gchar *const names[][GST_VIDEO_MAX_COMPONENTS] = {{"Y", "U", "V", "A"},
                                                                 {"R", "G", "B", "A"}};
  return format->n_components > 1 ? names[is_rgb(format)][component] : NULL;
}

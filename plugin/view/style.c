#include "plugin/view/style.h"

#include <math.h>

#include "plugin/common/component.h"
#include "plugin/common/error.h"
#include "plugin/common/property.h"
#include "plugin/results/declarations.h"

enum {
  PROP_COLORMAP = 1,
  PROP_SCALE,
  PROP_SHRINK,
  PROP_MIN,
  PROP_MAX,
  PROP_SATURATE,
  PROP_VALID_MIN,
  PROP_VALID_MAX,
  PROP_COMPONENT,
  PROP_MARGINS,
  PROP_HISTORY,
  PROP_FIELD,
  PROP_ELEMENT,
  PROP_REGION,
  PROP_TITLE,
  PROP_VALUE_LABEL,
};

enum { LONGEST_HISTORY = 100000 };

static const GEnumValue colour_maps[] = {
    {GST_CUDA_MATRIX_COLOURS_VIRIDIS, "Purple through green to yellow", "viridis"},
    {GST_CUDA_MATRIX_COLOURS_INFERNO, "Black through red to pale yellow", "inferno"},
    {GST_CUDA_MATRIX_COLOURS_GREY, "Black to white", "gray"},
    {GST_CUDA_MATRIX_COLOURS_DIVERGING,
     "Blue through white to red; an automatic range centres on 0", "diverging"},
    {0, NULL, NULL}};

static const GEnumValue curves[] = {
    {GST_CUDA_MATRIX_CURVE_LINEAR, "Equal steps of value get equal steps of colour", "linear"},
    {GST_CUDA_MATRIX_CURVE_SQRT, "Square root: brings out faint values", "sqrt"},
    {GST_CUDA_MATRIX_CURVE_LOG, "Logarithmic: for values over several decades", "log"},
    {0, NULL, NULL}};

static const GEnumValue shrinks[] = {
    {GST_CUDA_MATRIX_SHRINK_MEAN, "The mean of its valid cells", "mean"},
    {GST_CUDA_MATRIX_SHRINK_MAX, "The greatest, which keeps single bright cells in sight", "max"},
    {0, NULL, NULL}};

static const GParamFlags flags = GST_CUDA_MATRIX_PARAM_LIVE | G_PARAM_CONSTRUCT;

static GParamSpec *bound(const gchar *name, const gchar *nick, const gchar *blurb, gdouble unset) {
  return g_param_spec_double(name, nick, blurb, -INFINITY, INFINITY, unset, flags);
}

static GParamSpec *text(const gchar *name, const gchar *nick, const gchar *blurb) {
  return g_param_spec_string(name, nick, blurb, NULL, flags);
}

void gst_cuda_matrix_style_install(GObjectClass *klass) {
  GParamSpec *specs[] = {
      [PROP_COLORMAP] =
          g_param_spec_enum("colormap", "Colour map", "The colours of the values",
                            g_enum_register_static("GstCudaMatrixColormap", colour_maps),
                            GST_CUDA_MATRIX_COLOURS_VIRIDIS, flags),
      [PROP_SCALE] = g_param_spec_enum("scale", "Scale", "How values spread over the colours",
                                       g_enum_register_static("GstCudaMatrixScale", curves),
                                       GST_CUDA_MATRIX_CURVE_LINEAR, flags),
      [PROP_SHRINK] =
          g_param_spec_enum("shrink", "Shrink", "What a pixel shows where it covers several cells",
                            g_enum_register_static("GstCudaMatrixShrink", shrinks),
                            GST_CUDA_MATRIX_SHRINK_MEAN, flags),
      [PROP_MIN] = bound("min", "Minimum", "The value of the first colour; -inf follows each frame",
                         -INFINITY),
      [PROP_MAX] =
          bound("max", "Maximum", "The value of the last colour; inf follows each frame", INFINITY),
      [PROP_SATURATE] = g_param_spec_double(
          "saturate", "Saturate",
          "The percentage of pixels that may lie beyond each automatic end of the range", 0, 49, 0,
          flags),
      [PROP_VALID_MIN] =
          bound("valid-min", "Least valid value",
                "Lower values are marked invalid, like those that the measuring element left out",
                -INFINITY),
      [PROP_VALID_MAX] =
          bound("valid-max", "Greatest valid value",
                "Higher values are marked invalid, like those that the measuring element left out",
                INFINITY),
      [PROP_COMPONENT] = gst_cuda_matrix_component_property(
          "Which component of a colour frame to draw; -1 is the one that was measured, and else "
          "the luma of YUV or the mean of R, G and B",
          flags),
      [PROP_MARGINS] = g_param_spec_boolean("margins", "Margins",
                                            "Draw axes, colour bar, plots and figures around the "
                                            "frame; without them the frame fills the picture",
                                            TRUE, flags),
      [PROP_HISTORY] =
          g_param_spec_uint("history", "History", "How many frames the strip chart spans", 2,
                            LONGEST_HISTORY, 300, flags),
      [PROP_FIELD] = text(
          "field", "Field",
          "The field of the records to plot in a strip chart, as in mean; unset draws no chart"),
      [PROP_ELEMENT] =
          text("element", "Element",
               "Draw only the regions and records of the element with this name; unset draws all"),
      [PROP_REGION] = text("region", "Region",
                           "The region whose profiles, histogram, figures and chart are drawn; "
                           "unset takes the first, and charts the first six"),
      [PROP_TITLE] =
          text("title", "Title", "The text above the frame; unset gives the frame's size and type"),
      [PROP_VALUE_LABEL] = text("value-label", "Value label",
                                "The text beside the colour bar, as in \"depth (mm)\""),
  };
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
}

gpointer gst_cuda_matrix_style_member(GstCudaMatrixStyle *style, guint id) {
  gpointer members[] = {
      [PROP_COLORMAP] = &style->colours,
      [PROP_SCALE] = &style->curve,
      [PROP_SHRINK] = &style->shrink,
      [PROP_MIN] = &style->min,
      [PROP_MAX] = &style->max,
      [PROP_SATURATE] = &style->saturate,
      [PROP_VALID_MIN] = &style->valid_min,
      [PROP_VALID_MAX] = &style->valid_max,
      [PROP_COMPONENT] = &style->component,
      [PROP_MARGINS] = &style->margins,
      [PROP_HISTORY] = &style->history,
      [PROP_FIELD] = &style->field,
      [PROP_ELEMENT] = &style->element,
      [PROP_REGION] = &style->region,
      [PROP_TITLE] = &style->title,
      [PROP_VALUE_LABEL] = &style->value_label,
  };
  return members[id];
}

gboolean gst_cuda_matrix_style_check_bounds(const GstCudaMatrixStyle *style, GError **error) {
  if (style->min >= style->max)
    return GST_CUDA_MATRIX_REFUSE(error, "\"min\" (%g) must lie below \"max\" (%g).", style->min,
                                  style->max);
  return style->valid_min <= style->valid_max ||
         GST_CUDA_MATRIX_REFUSE(error, "\"valid-min\" (%g) lies above \"valid-max\" (%g).",
                                style->valid_min, style->valid_max);
}

gboolean gst_cuda_matrix_style_check_names(const GstCudaMatrixStyle *style,
                                           const GstCudaMatrixFormat *format,
                                           const GValue *declarations, GError **error) {
  GstCudaMatrixComponents components;
  CudaMatrixType type = CUDA_MATRIX_FLOAT64;
  if (!gst_cuda_matrix_choose_components(format, style->component, &components, error) ||
      !gst_cuda_matrix_require_element(declarations, style->element, error) ||
      !gst_cuda_matrix_require_region(declarations, style->element, style->region, error) ||
      (style->field &&
       !gst_cuda_matrix_require_field(declarations, style->element, style->field, &type, error)))
    return FALSE;
  return type < CUDA_MATRIX_TEXT ||
         GST_CUDA_MATRIX_REFUSE(
             error, "The field \"%s\" is not one number, so it cannot be charted.", style->field);
}

/* In a copy, an empty text is NULL like an unset one; only a title may be empty. */
void gst_cuda_matrix_style_assign(GstCudaMatrixStyle *copy, const GstCudaMatrixStyle *style) {
  gst_cuda_matrix_style_clear(copy);
  *copy = *style;
  for (guint id = PROP_FIELD; id <= PROP_VALUE_LABEL; id++) {
    gchar **member = gst_cuda_matrix_style_member(copy, id);
    *member = *member && (**member || id == PROP_TITLE) ? g_strdup(*member) : NULL;
  }
}

void gst_cuda_matrix_style_clear(GstCudaMatrixStyle *style) {
  for (guint id = PROP_FIELD; id <= PROP_VALUE_LABEL; id++)
    g_clear_pointer((gchar **)gst_cuda_matrix_style_member(style, id), g_free);
}

/* What a user can choose about a picture: matrixview's properties. */
#pragma once

#include <gst/gst.h>

#include "caps/format.h"

G_BEGIN_DECLS

typedef enum {
  CM_COLOURS_VIRIDIS,
  CM_COLOURS_INFERNO,
  CM_COLOURS_GREY,
  CM_COLOURS_DIVERGING,
} CmColourMap;

typedef enum { CM_CURVE_LINEAR, CM_CURVE_SQRT, CM_CURVE_LOG } CmCurve;
typedef enum { CM_SHRINK_MEAN, CM_SHRINK_MAX } CmShrink;

typedef struct {
  CmColourMap colours;
  CmCurve curve;
  CmShrink shrink;
  gdouble min, max; /* infinite where automatic */
  gdouble saturate; /* per cent, at each automatic end */
  gdouble valid_min, valid_max;
  gint component; /* -1 follows the records */
  gboolean margins;
  guint history;
  gchar *field, *element, *region, *title, *value_label;
} CmStyle;

/* Adds the properties to a class, with ids from 1. */
void cm_style_install(GObjectClass *klass);

/* The member behind one of them. */
gpointer cm_style_member(CmStyle *style, guint id);

/* Fails on two bounds that are crossed, as they may be between the setting of one and the next. */
gboolean cm_style_check_bounds(const CmStyle *style, GError **error);

/* Fails where a copy of a style names what the frames or their declarations do not have. */
gboolean cm_style_check_names(const CmStyle *style, const GstCudaMatrixFormat *format,
                              const GValue *declarations, GError **error);

/* Replaces `copy`, which may be zeroed. */
void cm_style_assign(CmStyle *copy, const CmStyle *style);
void cm_style_clear(CmStyle *style);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CmStyle, cm_style_clear)

G_END_DECLS

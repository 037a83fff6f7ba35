/* What a user can choose about a picture: matrixview's properties. */
#pragma once

#include <gst/gst.h>

#include "caps/format.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_COLOURS_VIRIDIS,
  GST_CUDA_MATRIX_COLOURS_INFERNO,
  GST_CUDA_MATRIX_COLOURS_GREY,
  GST_CUDA_MATRIX_COLOURS_DIVERGING,
} GstCudaMatrixColourMap;

typedef enum {
  GST_CUDA_MATRIX_CURVE_LINEAR,
  GST_CUDA_MATRIX_CURVE_SQRT,
  GST_CUDA_MATRIX_CURVE_LOG
} GstCudaMatrixCurve;
typedef enum { GST_CUDA_MATRIX_SHRINK_MEAN, GST_CUDA_MATRIX_SHRINK_MAX } GstCudaMatrixShrink;

typedef struct {
  GstCudaMatrixColourMap colours;
  GstCudaMatrixCurve curve;
  GstCudaMatrixShrink shrink;
  gdouble min, max; /* infinite where automatic */
  gdouble saturate; /* per cent, at each automatic end */
  gdouble valid_min, valid_max;
  gint component; /* -1 follows the records */
  gboolean margins;
  guint history;
  gchar *field, *element, *region, *title, *value_label;
} GstCudaMatrixStyle;

/* Adds the properties to a class, with ids from 1. */
void gst_cuda_matrix_style_install(GObjectClass *klass);

/* The member behind one of them. */
gpointer gst_cuda_matrix_style_member(GstCudaMatrixStyle *style, guint id);

/* Fails on two bounds that are crossed, as they may be between the setting of one and the next. */
gboolean gst_cuda_matrix_style_check_bounds(const GstCudaMatrixStyle *style, GError **error);

/* Fails where a copy of a style names what the frames or their declarations do not have. */
gboolean gst_cuda_matrix_style_check_names(const GstCudaMatrixStyle *style,
                                           const GstCudaMatrixFormat *format,
                                           const GValue *declarations, GError **error);

/* Replaces `copy`, which may be zeroed. */
void gst_cuda_matrix_style_assign(GstCudaMatrixStyle *copy, const GstCudaMatrixStyle *style);
void gst_cuda_matrix_style_clear(GstCudaMatrixStyle *style);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixStyle, gst_cuda_matrix_style_clear)

G_END_DECLS

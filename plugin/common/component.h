/* The property `component`, which chooses the matrices of a colour frame. */
#pragma once

#include "caps/format.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_COMPONENT_AUTO (-1)

enum { GST_CUDA_MATRIX_MAX_CHOSEN_COMPONENTS = 3 };

/* A gint, automatic by default. */
GParamSpec *gst_cuda_matrix_component_property(const gchar *blurb, GParamFlags flags);

/* The same, described for a transform that takes one component. */
GParamSpec *gst_cuda_matrix_single_component_property(GParamFlags flags);

/* Components that follow each other. */
typedef struct {
  guint first, count;
} GstCudaMatrixComponents;

/* Automatic is each of R, G and B, and otherwise the first. Fails on one that the format lacks. */
gboolean gst_cuda_matrix_choose_components(const GstCudaMatrixFormat *format, gint property,
                                           GstCudaMatrixComponents *chosen, GError **error);

/* For an element that keeps one matrix: fails, and says what to set, where automatic is several. */
gboolean gst_cuda_matrix_choose_component(const GstCudaMatrixFormat *format, gint property,
                                          guint *chosen, GError **error);

/* "Y", "U", "V", "R", "G", "B" or "A"; NULL in a format of one component. */
const gchar *gst_cuda_matrix_component_name(const GstCudaMatrixFormat *format, guint component);

G_END_DECLS

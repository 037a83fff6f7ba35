/* The arithmetic that cudamap's properties ask for, and the job and the type that follow. */
#pragma once

#include <gst/gst.h>

#include "caps/ops/map.h"
#include "plugin/common/property.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_MODULUS_OFF,
  GST_CUDA_MATRIX_MODULUS_WHOLE,
  GST_CUDA_MATRIX_MODULUS_HUGE, /* whole, but past 64 bits */
  GST_CUDA_MATRIX_MODULUS_FRACTIONAL,
  GST_CUDA_MATRIX_MODULUS_INVALID,
} GstCudaMatrixModulusKind;

typedef struct {
  GstCudaMatrixModulusKind kind;
  gdouble real;
  guint64 whole;
} GstCudaMatrixModulus;

typedef struct {
  gboolean corrects; /* with a dark or a gain frame */
  gdouble scale, offset;
  GstCudaMatrixModulus modulus;
  gdouble min, max;
  gint type; /* a CmType, or auto */
} GstCudaMatrixSteps;

/* No text, an empty one and 0 are off. */
GstCudaMatrixModulus gst_cuda_matrix_modulus_parse(const gchar *text);

/* The type that was asked for, or else one that holds whatever the steps can make of `input`. */
CmType gst_cuda_matrix_steps_result(const GstCudaMatrixSteps *steps, CmType input);

/* Whether no step is on but, perhaps, the conversion. */
gboolean gst_cuda_matrix_steps_are_idle(const GstCudaMatrixSteps *steps);

/* A job without its views, for cells of this type. `modulus` is the property's text, for errors. */
gboolean gst_cuda_matrix_steps_compile(const GstCudaMatrixSteps *steps, const gchar *modulus,
                                       CmType input, CmMapJob *job, GError **error);

G_END_DECLS

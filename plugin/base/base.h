/* The base of the compute elements. It owns the pads, the choice of back end, the frames in flight,
 * events, flushing and errors. Elements derive from meter.h or transform.h. */
#pragma once

#include "plugin/base/class.h"
#include "plugin/base/job.h"
#include "plugin/base/persistent.h"
#include "plugin/common/error.h"
#include "plugin/common/property.h"

G_BEGIN_DECLS

#define GST_TYPE_CUDA_MATRIX_BASE (gst_cuda_matrix_base_get_type())
GType gst_cuda_matrix_base_get_type(void);

/* Adds both pad templates, for every frame that the plugin reads; `source` replaces the source
 * pad's caps where it is given, and is taken. */
void gst_cuda_matrix_base_class_add_pads(GstCudaMatrixBaseClass *klass, GstCaps *source);

G_END_DECLS

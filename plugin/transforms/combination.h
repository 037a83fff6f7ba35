/* Which frames cudatemporal's properties combine, and what follows for its caps. */
#pragma once

#include <gst/gst.h>

#include "caps/ops/temporal.h"

G_BEGIN_DECLS

typedef struct {
  gint operation; /* a CmTemporalOperation */
  guint frames;
  gboolean sliding;
} GstCudaMatrixCombination;

GType gst_cuda_matrix_temporal_operation_get_type(void);

gboolean gst_cuda_matrix_combination_check(const GstCudaMatrixCombination *combination,
                                           GError **error);

/* Whether frames are gathered in groups, each of which gives one frame. */
gboolean gst_cuda_matrix_combination_has_groups(const GstCudaMatrixCombination *combination);

/* Takes caps that have the rate of `pad`, and gives them that of the other pad. Where that is not
 * one number, they have none. */
GstCaps *gst_cuda_matrix_combination_set_rate(const GstCudaMatrixCombination *combination,
                                              GstPadDirection pad, GstCaps *caps);

G_END_DECLS

/* From a reduction that has run to its records. */
#pragma once

#include "caps/ops/figures.h"
#include "plugin/regions/regional.h"

G_BEGIN_DECLS

/* A slot's job in cudareduce. */
typedef struct {
  CmReduceJob reduce;
  GstCudaMatrixSelection selection;
  GArray *percentiles; /* what the job's list points into */

  /* Scratch for the types that are not exact, kept from frame to frame. */
  CmFigures *figures;
  CmAnchor *anchors;
  gint n_figures;
} GstCudaMatrixReduction;

void gst_cuda_matrix_reduction_clear(gpointer reduction);

/* A meter's `report`. */
gboolean gst_cuda_matrix_readout(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                                 GError **error);

G_END_DECLS

/* The records of a reduction that has run. */
#pragma once

#include "caps/ops/figures.h"
#include "plugin/regions/regional.h"

G_BEGIN_DECLS

/* A slot's job in cudareduce. */
typedef struct {
  CmReduceJob reduce;
  GstCudaMatrixRegions *layout;
  GArray *percentiles; /* what the job's list points into */

  /* Scratch for the readout, kept from frame to frame. */
  CmFigures *figures;
  CmAnchor *anchors;
  gint n_figures;
} GstCudaMatrixReduction;

void gst_cuda_matrix_reduction_clear(gpointer reduction);

/* Adds the names of the fields that records can hold, in their order. */
void gst_cuda_matrix_readout_list_fields(guint metrics, gboolean has_threshold,
                                         gboolean has_backgrounds, GPtrArray *fields);

/* A meter's `report`. */
gboolean gst_cuda_matrix_readout(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                                 GError **error);

G_END_DECLS

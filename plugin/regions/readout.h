/* The operations of one of cudareduce's frames, and from their results to its records. */
#pragma once

#include "caps/ops/beam.h"
#include "caps/ops/figures.h"
#include "caps/ops/weighted_sums.h"
#include "plugin/regions/regional.h"

G_BEGIN_DECLS

/* A slot's job in cudareduce. */
typedef struct {
  CmReduceJob reduce;
  GstCudaMatrixSelection selection;
  GArray *percentiles; /* what the job's list points into */
  /* The extras. Each is wanted where it has its `regions`, and owns the memory of its results. */
  CmWeightedSumsJob weighted;
  CmBeamJob beam;

  /* Scratch for the types that are not exact, kept from frame to frame. */
  CmFigures *figures;
  CmAnchor *anchors;
  gint n_figures;
} GstCudaMatrixReduction;

void gst_cuda_matrix_reduction_clear(gpointer reduction);

/* Once `reduce` is filled: fills the extras, for the regions' weights and for a `beam`. */
gboolean gst_cuda_matrix_reduction_add_extras(GstCudaMatrixSlot *slot, gboolean beam,
                                              GError **error);

/* A meter's `list_extras` and `report`. */
guint gst_cuda_matrix_reduction_list_extras(gpointer reduction, GstCudaMatrixExtra *extras);
gboolean gst_cuda_matrix_readout(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                                 GError **error);

G_END_DECLS

/* Regions while they are compiled. Each is added to the builder, and then named. */
#pragma once

#include "plugin/regions/named.h"

G_BEGIN_DECLS

/* Where a region came from. */
typedef struct {
  const GstCudaMatrixRegionSpec *spec;
  gint part;    /* its place among those of the spec */
  gint earlier; /* the region of the earlier layout that it is a copy of, or -1 */
} GstCudaMatrixOrigin;

typedef struct {
  gpointer element; /* posts the warnings */
  GstCudaMatrixRegions *layout;
  CmRegionBuilder *builder;
  const GstCudaMatrixRegionSpec *spec; /* the one that is being added */
  GArray *origins;                     /* of GstCudaMatrixOrigin, for each region */
  CmCanvas canvas;
  CmView weights; /* as gst_cuda_matrix_load_weights() gathers them */
  gint64 listed_cells;
  CmStatus status;
} GstCudaMatrixDraft;

/* Names the next region: as its spec is, or with "_" and a suffix. */
void gst_cuda_matrix_draft_name(GstCudaMatrixDraft *draft, const gchar *suffix_format, ...)
    G_GNUC_PRINTF(2, 3);

/* Passes on how a call with the draft's status went. */
static inline gboolean gst_cuda_matrix_draft_check(GstCudaMatrixDraft *draft, bool done,
                                                   GError **error) {
  return done || gst_cuda_matrix_fail(error, &draft->status);
}

/* Adds what has been drawn on the canvas. */
gboolean gst_cuda_matrix_draft_add_drawing(GstCudaMatrixDraft *draft, GError **error);

G_END_DECLS

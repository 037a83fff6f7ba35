/* The cells that a picture shows, as doubles, whatever their type and layout. */
#pragma once

#include "plugin/memory/invalid.h"
#include "plugin/view/subject.h"

G_BEGIN_DECLS

typedef struct {
  gint64 width, height;
  CmType type;

  CmView views[GST_CUDA_MATRIX_MAX_CHOSEN_COMPONENTS];
  guint n_views;
  GstCudaMatrixInvalid invalid;
  CmRange valid;
  GstCudaMatrixMapping mapping;
  double *row; /* for the second and the third view */
} CmCells;

/* A cell is invalid if the frame says so, or the user, or the element that measured it. The cells
 * must be cleared, also after a failure. */
gboolean cm_cells_map(CmCells *cells, const CmSubject *subject, GError **error);
void cm_cells_clear(CmCells *cells);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CmCells, cm_cells_clear)

/* The mean of the components. Invalid cells read as NaN. */
void cm_cells_read_row(const CmCells *cells, int64_t y, double *values);

G_END_DECLS

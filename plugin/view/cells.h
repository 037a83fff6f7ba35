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
} GstCudaMatrixCells;

/* A cell is invalid if the frame says so, or the user, or the element that measured it. The cells
 * must be cleared, also after a failure. */
gboolean gst_cuda_matrix_cells_map(GstCudaMatrixCells *cells, const GstCudaMatrixSubject *subject,
                                   GError **error);
void gst_cuda_matrix_cells_clear(GstCudaMatrixCells *cells);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixCells, gst_cuda_matrix_cells_clear)

/* The mean of the components. Invalid cells read as NaN. */
void gst_cuda_matrix_cells_read_row(const GstCudaMatrixCells *cells, int64_t y, double *values);

G_END_DECLS

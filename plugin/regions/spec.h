/* The text of the `regions` property, parsed. No file is opened here. */
#pragma once

#include <gst/gst.h>

#include "caps/canvas.h"
#include "plugin/common/error.h"
#include "plugin/files/text/cells.h"

G_BEGIN_DECLS

/* On the regions of a frame, however they come about. */
#define GST_CUDA_MATRIX_MAX_REGIONS (1 << 18)

typedef enum {
  GST_CUDA_MATRIX_FORM_RECTANGLE,
  GST_CUDA_MATRIX_FORM_FILE,
  GST_CUDA_MATRIX_FORM_CELLS,
  GST_CUDA_MATRIX_FORM_MASK,
  GST_CUDA_MATRIX_FORM_LABELS,
  GST_CUDA_MATRIX_FORM_GRID,
  GST_CUDA_MATRIX_FORM_ROUND,
  GST_CUDA_MATRIX_FORM_POLYGON,
  GST_CUDA_MATRIX_FORM_ROI,
  GST_CUDA_MATRIX_FORM_MOSAIC,
  GST_CUDA_MATRIX_FORM_WEIGHTS,
} GstCudaMatrixForm;

/* The colours of the top left 2 by 2 cells, row by row, as in "rggb". */
typedef struct {
  gchar cells[5];
} GstCudaMatrixMosaic;

typedef struct {
  gchar *name;
  gchar *background; /* a name, or NULL */
  GstCudaMatrixForm form;
  CmBox box;                  /* RECTANGLE */
  gchar *path;                /* the forms that name a file */
  GstCudaMatrixOrder order;   /* FILE */
  gint base;                  /* FILE */
  GArray *cells;              /* CELLS: of CmCell */
  gint64 columns, rows;       /* GRID: each from 1 */
  CmRound round;              /* ROUND */
  gint64 rings;               /* ROUND: 0 where it is not cut into rings */
  GArray *vertices;           /* POLYGON: of CmVertex */
  GstCudaMatrixMosaic mosaic; /* MOSAIC: empty for the frame's own */
} GstCudaMatrixRegionSpec;

/* One of the regions of a round spec, from the innermost on. */
CmRound gst_cuda_matrix_region_spec_ring(const GstCudaMatrixRegionSpec *spec, gint index);

/* An array of GstCudaMatrixRegionSpec, empty for a blank text; NULL on an error. */
GArray *gst_cuda_matrix_regions_parse(const gchar *text, GError **error);

G_END_DECLS

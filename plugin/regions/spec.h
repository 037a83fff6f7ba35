/* The text of the `regions` property, parsed. No file is opened here. */
#pragma once

#include <gst/gst.h>

#include "caps/region.h"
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
} GstCudaMatrixForm;

typedef struct {
  gchar *name;
  gchar *background; /* a name, or NULL */
  GstCudaMatrixForm form;
  CmBox box;                /* RECTANGLE */
  gchar *path;              /* FILE, MASK and LABELS */
  GstCudaMatrixOrder order; /* FILE */
  gint base;                /* FILE */
  GArray *cells;            /* CELLS: of CmCell */
  gint64 columns, rows;     /* GRID: each from 1 */
} GstCudaMatrixRegionSpec;

/* An array of GstCudaMatrixRegionSpec, empty for a blank text; NULL on an error. */
GArray *gst_cuda_matrix_regions_parse(const gchar *text, GError **error);

G_END_DECLS

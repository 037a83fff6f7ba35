/* The cells of one TIFF page, which is cut into blocks: strips or tiles. */
#pragma once

#include "plugin/files/format.h"
#include "plugin/files/formats/tiff/directory.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_GDAL_METADATA = 42112, GST_CUDA_MATRIX_GDAL_NODATA };

typedef struct {
  GstCudaMatrixShape shape;
  gint n_samples, n_alpha; /* in each cell */
  gint n_planes;           /* where samples lie apart instead */
  guint16 bits, compression, photometric;
  guint32 block_width, block_height;
  gint64 block_stride, block_bytes;
  gint64 plane_bytes;
  gint64 raster;      /* where its planes lie as they are, one after another; else 0 */
  gboolean is_sparse; /* GDAL leaves out the blocks that hold no data */
} GstCudaMatrixTiffPage;

/* Describes the present page, and fails unless it can be read and the file holds all of it. */
gboolean gst_cuda_matrix_tiff_page_describe(GstCudaMatrixTiff *file, GstCudaMatrixTiffPage *page,
                                            GError **error);

/* Reads a plane of the present page. With a `raster`, those past its last lie behind it. */
gboolean gst_cuda_matrix_tiff_page_read(GstCudaMatrixReader *reader, GstCudaMatrixTiff *file,
                                        const GstCudaMatrixTiffPage *page, gint64 plane,
                                        gpointer data, GError **error);

G_END_DECLS

/* The compressed strips or tiles of a page as chunks, which threads decode side by side. */
#pragma once

#include "plugin/files/formats/tiff/page.h"

G_BEGIN_DECLS

/* Of a plane of the present page. NULL where it must be read with gst_cuda_matrix_tiff_page_read().
 */
GstCudaMatrixChunks *gst_cuda_matrix_tiff_strips_locate(GstCudaMatrixReader *reader,
                                                        const GstCudaMatrixTiff *file,
                                                        const GstCudaMatrixTiffPage *page,
                                                        gint64 plane);

G_END_DECLS

/* The way to each page of a run, in the file that was opened or in another part of an OME image. */
#pragma once

#include "plugin/files/formats/tiff/ome.h"

G_BEGIN_DECLS

/* Begins as zeros. At most one other part is open at a time. */
typedef struct {
  GstCudaMatrixTiff own, other;
  GstCudaMatrixInput other_input;
  const gchar *other_name; /* NULL while no other is open */

  /* The run: an image, or else the pages of its own file from `first` on. */
  const GstCudaMatrixOmeImage *image;
  gint64 first;
  gboolean is_contiguous; /* the cells of all follow those of the first, which stands for them */

  /* The page last reached. */
  GstCudaMatrixTiff *file;
  gint64 index;
  GstCudaMatrixTiffPage page;
} GstCudaMatrixTiffPlaces;

void gst_cuda_matrix_tiff_places_clear(GstCudaMatrixTiffPlaces *places);

/* Goes to a page, by its number within the run, and describes it. A missing one is an error. */
gboolean gst_cuda_matrix_tiff_locate(GstCudaMatrixReader *reader, GstCudaMatrixTiffPlaces *places,
                                     gint64 number, GError **error);

G_END_DECLS

/* The XML of an OME-TIFF: its images, and which page of which file holds each of their planes. */
#pragma once

#include "plugin/files/formats/tiff/series.h"

G_BEGIN_DECLS

typedef struct {
  gint64 plane, count; /* in the image's order */
  gint64 page;
  const gchar *file; /* NULL for the one that was opened */
} GstCudaMatrixOmeRange;

typedef struct {
  gint64 width, height;
  GstCudaMatrixTiffSeries series;
  gdouble interval;
  GPtrArray *channel_names;
  GArray *ranges; /* in order of their planes */
} GstCudaMatrixOmeImage;

typedef struct {
  GArray *images; /* those with a plane in the file that was opened */
  GStringChunk *names;
} GstCudaMatrixOme;

/* Leaves `images` NULL unless the present page's description is OME's. Clear the result also after
 * a failure; clearing zeros does nothing. */
gboolean gst_cuda_matrix_ome_read(GstCudaMatrixOme *ome, GstCudaMatrixReader *reader,
                                  const GstCudaMatrixTiff *file, GError **error);
void gst_cuda_matrix_ome_clear(GstCudaMatrixOme *ome);

/* NULL where the XML gives the plane no page. */
const GstCudaMatrixOmeRange *gst_cuda_matrix_ome_find(const GstCudaMatrixOmeImage *image,
                                                      gint64 plane);

G_END_DECLS

/* Pages that belong together, as the program that wrote them says in the first one's tags: ImageJ,
 * tifffile, MetaMorph, ScanImage or a DECTRIS detector. */
#pragma once

#include "plugin/files/formats/tiff/page.h"

G_BEGIN_DECLS

/* All zeros is a page on its own. */
typedef struct {
  gint n_axes; /* that count pages, in C order */
  GstCudaMatrixAxis axes[GST_CUDA_MATRIX_MAX_RANK - 1];
  gboolean has_one_directory; /* the other pages are only their cells, behind the first's */
  gboolean planes_are_frames; /* the separate planes of a page are no channels */
} GstCudaMatrixTiffSeries;

/* What the first page says about all that follow. */
typedef struct {
  gdouble interval, scale, offset;
  gboolean ignores_palette;    /* it is for display only */
  gboolean marks_by_negatives; /* a detector's gaps and bad pixels */
  gint64 n_channels;           /* that take turns, page by page, to the end of the file */
} GstCudaMatrixTiffMeaning;

/* The series that begins at the present page. At the first page, also the meaning. */
gboolean gst_cuda_matrix_tiff_series_find(GstCudaMatrixReader *reader, GstCudaMatrixTiff *file,
                                          const GstCudaMatrixTiffPage *page,
                                          GstCudaMatrixTiffSeries *series,
                                          GstCudaMatrixTiffMeaning *meaning, GError **error);

/* Adds the axis of a letter such as T, Z or C, in any case, unless it has size 1. */
void gst_cuda_matrix_tiff_series_add(GstCudaMatrixTiffSeries *series, gchar letter, gint64 size);

/* As a double, since a header may promise any number. */
gdouble gst_cuda_matrix_tiff_series_count(const GstCudaMatrixTiffSeries *series);

gboolean gst_cuda_matrix_tiff_series_has_channels(const GstCudaMatrixTiffSeries *series);

/* The time from a frame to the next, given that between times in a unit such as "ms". The slices of
 * one time share it evenly. 0 where the unit is unknown, or the frames are not in order of time. */
gdouble gst_cuda_matrix_tiff_series_interval(const GstCudaMatrixTiffSeries *series, gdouble time,
                                             const gchar *unit);

G_END_DECLS

/* Whole files, for properties that name one: masks, labels, corrections, references and lists of
 * coordinates. Errors name the file and the cause. */
#pragma once

#include <gst/gst.h>

#include "caps/region.h"
#include "caps/view.h"

G_BEGIN_DECLS

/* Each fills `matrix` with a packed matrix, whose data the caller frees with g_free(). */

/* The first frame of any file that matrixfilesrc reads, in its own type. */
gboolean gst_cuda_matrix_load_first(const gchar *path, CmView *matrix, GError **error);

/* The same, but a file with more frames than one is an error. */
gboolean gst_cuda_matrix_load_only(const gchar *path, CmView *matrix, GError **error);

/* The mean of all its frames as float64, summed in order as numpy.mean(axis=0, dtype=float64). */
gboolean gst_cuda_matrix_load_mean(const gchar *path, CmView *matrix, GError **error);

enum { GST_CUDA_MATRIX_MAX_LISTED_CELLS = 1 << 24 };

/* A text list of coordinates, as an array of CmCell in the file's order. Without a header its two
 * columns are x and y, or row and column with `rows_first`. `base` is what the file calls the first
 * cell. Cells may be negative or beyond any frame; one beyond 32 bits is an error. */
GArray *gst_cuda_matrix_load_cells(const gchar *path, gboolean rows_first, gint base,
                                   GError **error);

G_END_DECLS

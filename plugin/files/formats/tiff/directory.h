/* An open TIFF file, and the way to the directory of tags that each of its pages has. */
#pragma once

#include <tiffio.h>

#include "plugin/files/input.h"

G_BEGIN_DECLS

typedef struct {
  GstCudaMatrixInput *input;
  TIFF *tiff;
  gint64 offset;      /* where libtiff reads next */
  GArray *offsets;    /* of the directories that have been reached, as guint64 */
  gint64 index;       /* of the one that libtiff holds; -1 for none */
  guint8 *block;      /* room for a strip or a tile */
  gchar message[200]; /* libtiff's first complaint */
} GstCudaMatrixTiff;

/* Goes to the first page. Clear the file also after a failure; clearing zeros does nothing. */
gboolean gst_cuda_matrix_tiff_open(GstCudaMatrixTiff *file, GstCudaMatrixInput *input,
                                   GError **error);
/* Goes straight to the page whose directory is at an offset, and can go to no other. */
gboolean gst_cuda_matrix_tiff_open_page(GstCudaMatrixTiff *file, GstCudaMatrixInput *input,
                                        guint64 directory);
void gst_cuda_matrix_tiff_clear(GstCudaMatrixTiff *file);

/* GST_FLOW_OK, GST_FLOW_EOS past the last page, or GST_FLOW_ERROR. */
GstFlowReturn gst_cuda_matrix_tiff_go(GstCudaMatrixTiff *file, gint64 index, GError **error);

/* Sets an error with libtiff's complaint about a page, and returns FALSE. */
gboolean gst_cuda_matrix_tiff_fail(const GstCudaMatrixTiff *file, gint64 index, GError **error);

/* Where the next directory is; 0 after the last, and -1 where the file is cut off before it says.
 */
gint64 gst_cuda_matrix_tiff_link(const GstCudaMatrixTiff *file);

/* Whether the next page may be a thumbnail or a mask. Far cheaper than going there. */
gboolean gst_cuda_matrix_tiff_next_is_special(const GstCudaMatrixTiff *file);

/* Tags of the present page: their defaults or 0, or NULL, where they are absent. */
guint16 gst_cuda_matrix_tiff_short(const GstCudaMatrixTiff *file, guint32 tag);
guint32 gst_cuda_matrix_tiff_long(const GstCudaMatrixTiff *file, guint32 tag);
gchar *gst_cuda_matrix_tiff_text(const GstCudaMatrixTiff *file, guint32 tag);

/* The values of a tag that libtiff does not know, if they have that type; else NULL and 0. */
gconstpointer gst_cuda_matrix_tiff_private(const GstCudaMatrixTiff *file, guint32 tag,
                                           TIFFDataType type, guint32 *count);

G_END_DECLS

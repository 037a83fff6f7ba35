/* A dataset that has cells of its own: in its file, in chunks, or in raw files beside it. */
#pragma once

#include "plugin/files/hdf5/library.h"

G_BEGIN_DECLS

/* One reading of a plane, which may draw on many datasets. */
typedef struct {
  GstCudaMatrixReader *reader;
  hid_t type;    /* in memory */
  gpointer data; /* NULL only looks at what there is to read */
  gsize n_values;
  guint8 *gaps; /* a byte for each value, set where nothing was written; NULL if there is none */
  /* What a look finds: */
  gboolean lacks_cells;
  gboolean weighs; /* it asks only for `stored`, the bytes that the datasets have on the disk */
  gdouble stored;
  gboolean locates; /* it asks only for `chunks`, which are NULL unless they are the whole plane */
  GstCudaMatrixChunks *chunks;
  gint depth, n_sources; /* among virtual datasets */
} H5Transfer;

/* Marks the values that `memory` selects as never written, and gives them the fill value. */
gboolean gst_cuda_matrix_h5_mark_gaps(H5Transfer *transfer, hid_t memory, gdouble fill,
                                      GError **error);

typedef struct H5Storage H5Storage;

/* Fails on a filter that is not installed, and on raw files outside the dataset's folder. */
H5Storage *gst_cuda_matrix_h5_storage_new(GstCudaMatrixReader *reader, hid_t dataset,
                                          hid_t creation, GError **error);
void gst_cuda_matrix_h5_storage_free(H5Storage *self);

gdouble gst_cuda_matrix_h5_storage_bytes(const H5Storage *self);

/* Reads the cells that `wanted` selects into those that `memory` does. */
gboolean gst_cuda_matrix_h5_storage_read(H5Storage *self, H5Transfer *transfer, hid_t wanted,
                                         hid_t memory, gdouble fill, GError **error);

G_END_DECLS

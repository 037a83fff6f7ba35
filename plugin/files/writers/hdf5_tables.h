/* Records in HDF5: a group for each element, and a dataset for each field. */
#pragma once

#include "plugin/files/writers/destination.h"
#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixHdf5Tables GstCudaMatrixHdf5Tables;

/* Borrows a destination that seeks. */
GstCudaMatrixHdf5Tables *gst_cuda_matrix_hdf5_tables_new(GstCudaMatrixDestination *destination);

/* Also after a failure, leaves a whole file with the rows that were committed. */
void gst_cuda_matrix_hdf5_tables_free(GstCudaMatrixHdf5Tables *self);

/* Adds one element's records of a frame. Without rows only the columns' types are read, and their
 * datasets are made. A column whose `validity` is NULL has every value. */
gboolean gst_cuda_matrix_hdf5_tables_add(GstCudaMatrixHdf5Tables *self, const gchar *element,
                                         gint64 n_rows, guint n_columns, const gchar *const *names,
                                         const CudaMatrixColumn *columns, GError **error);

/* Shows readers what was added, and publishes the file. */
gboolean gst_cuda_matrix_hdf5_tables_commit(GstCudaMatrixHdf5Tables *self, GError **error);

/* The same at the end of the stream, after which more may still be added. */
gboolean gst_cuda_matrix_hdf5_tables_finish(GstCudaMatrixHdf5Tables *self, GError **error);

G_END_DECLS

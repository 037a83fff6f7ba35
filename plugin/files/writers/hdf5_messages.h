/* The messages of HDF5's object headers, in the versions that libhdf5 reads since 1.8. Each
 * function adds whole messages to a version 1 header's bytes. */
#pragma once

#include "caps/type.h"
#include "plugin/files/writers/compression.h"
#include "plugin/files/writers/hdf5_space.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_HDF5_NUMBER,
  GST_CUDA_MATRIX_HDF5_SEQUENCE, /* of numbers; this and the next are stored as references */
  GST_CUDA_MATRIX_HDF5_TEXT,
} GstCudaMatrixHdf5Class;

/* What a dataset's rows are. */
typedef struct {
  GstCudaMatrixHdf5Class class;
  CmType type;
  guint rank;      /* of a row: 0 to 2 */
  gint64 sizes[2]; /* the same */
  gint64 chunk_rows;
  GstCudaMatrixCompression compression;
} GstCudaMatrixHdf5Rows;

gint64 gst_cuda_matrix_hdf5_cell_size(const GstCudaMatrixHdf5Rows *rows);

/* `value` is one number or one reference. */
void gst_cuda_matrix_hdf5_pack_attribute(GByteArray *header, const gchar *name,
                                         GstCudaMatrixHdf5Class class, CmType type,
                                         gconstpointer value);

/* A group is the first, and then a link for each member in its order. */
void gst_cuda_matrix_hdf5_pack_group(GByteArray *header, guint n_links);
void gst_cuda_matrix_hdf5_pack_link(GByteArray *header, const gchar *name, guint order,
                                    gint64 address);

/* A dataset is what never changes, and its extent: the count of rows and the root of their index.
 */
void gst_cuda_matrix_hdf5_pack_dataset(GByteArray *header, const GstCudaMatrixHdf5Rows *rows);
void gst_cuda_matrix_hdf5_pack_extent(GByteArray *header, const GstCudaMatrixHdf5Rows *rows,
                                      gint64 n_rows, gint64 root);

/* Says that the header goes on with these messages, which lie at `address`. */
void gst_cuda_matrix_hdf5_pack_continuation(GByteArray *header, gint64 address, guint size);

guint gst_cuda_matrix_hdf5_count_messages(const guint8 *messages, gsize size);

G_END_DECLS

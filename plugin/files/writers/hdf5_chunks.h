/* The cells of an HDF5 dataset that grows along its first axis: chunks of whole rows, and the
 * B-tree that finds them. The tree is whole after each write, and rows that are in it never move.
 */
#pragma once

#include "plugin/files/writers/hdf5_space.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_HDF5_MAX_LEVELS = 8 };

typedef struct {
  gint64 address;
  guint8 *bytes;
} GstCudaMatrixHdf5Node;

typedef struct {
  /* Set these, and zero the rest. */
  GstCudaMatrixHdf5Space *space;
  guint rank;
  gint64 row_size; /* in bytes; a row is all that one index of the first axis holds */
  gint64 chunk_rows;

  gint64 n_rows;
  gint64 last_chunk, first_leaf;
  guint n_levels;
  GstCudaMatrixHdf5Node last[GST_CUDA_MATRIX_HDF5_MAX_LEVELS]; /* of each level, from the leaves */
} GstCudaMatrixHdf5Chunks;

void gst_cuda_matrix_hdf5_chunks_clear(GstCudaMatrixHdf5Chunks *chunks);

gint64 gst_cuda_matrix_hdf5_chunks_root(const GstCudaMatrixHdf5Chunks *chunks);

void gst_cuda_matrix_hdf5_append(GstCudaMatrixHdf5Chunks *chunks, gconstpointer rows, gint64 count);

/* In place of the above: a whole chunk as it is stored, of less than 4 GiB. */
void gst_cuda_matrix_hdf5_append_chunk(GstCudaMatrixHdf5Chunks *chunks, gconstpointer data,
                                       gsize size);

/* Reads back rows that were appended as they are, a chunk at a time. */
void gst_cuda_matrix_hdf5_visit(const GstCudaMatrixHdf5Chunks *chunks,
                                void (*visit)(gconstpointer rows, gint64 count, gpointer data),
                                gpointer data);

G_END_DECLS

/* An HDF5 file of groups and of datasets that grow, which any reader can open at any moment.
 *
 * libhdf5 cannot write that: it flushes in the order of addresses, so that a kill can leave a tree
 * that points at nothing, and SWMR mode leaves a flag that keeps plain readers out. Here rows are
 * added where no reader looks yet, and one small write then counts them in every dataset. */
#pragma once

#include "plugin/files/writers/hdf5_chunks.h"
#include "plugin/files/writers/hdf5_messages.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixHdf5File GstCudaMatrixHdf5File;

/* A group or a dataset, which belongs to its group. */
typedef struct {
  GstCudaMatrixHdf5File *file;
  gchar *name;
  GByteArray *attributes;
  GPtrArray *members; /* NULL in a dataset */
  GstCudaMatrixHdf5Rows rows;
  GstCudaMatrixHdf5Chunks chunks; /* append to these */
  guint extent_offset;
} GstCudaMatrixHdf5Object;

/* The root has the attributes that name the writer and the layout's version. */
GstCudaMatrixHdf5File *gst_cuda_matrix_hdf5_file_new(GstCudaMatrixDestination *destination);
void gst_cuda_matrix_hdf5_file_free(GstCudaMatrixHdf5File *file);

GstCudaMatrixHdf5Object *gst_cuda_matrix_hdf5_root(GstCudaMatrixHdf5File *file);
GstCudaMatrixHdf5Space *gst_cuda_matrix_hdf5_space(GstCudaMatrixHdf5File *file);

/* NULL where the group has no such member. */
GstCudaMatrixHdf5Object *gst_cuda_matrix_hdf5_find(const GstCudaMatrixHdf5Object *group,
                                                   const gchar *name);

/* A dataset with `rows`, or else a group. An older member of that name stays until it is removed,
 * which must be before the next commit. */
GstCudaMatrixHdf5Object *gst_cuda_matrix_hdf5_add(GstCudaMatrixHdf5Object *group, const gchar *name,
                                                  const GstCudaMatrixHdf5Rows *rows);
void gst_cuda_matrix_hdf5_remove(GstCudaMatrixHdf5Object *group, GstCudaMatrixHdf5Object *member);

/* Attributes, for an object that was added since the last commit. */
void gst_cuda_matrix_hdf5_set_text(GstCudaMatrixHdf5Object *object, const gchar *name,
                                   const gchar *text);
void gst_cuda_matrix_hdf5_set_number(GstCudaMatrixHdf5Object *object, const gchar *name,
                                     CmType type, gconstpointer value);

/* Shows readers all that was added. Fails, now and for good, if any of it could not be written. */
gboolean gst_cuda_matrix_hdf5_commit(GstCudaMatrixHdf5File *file, GError **error);

G_END_DECLS

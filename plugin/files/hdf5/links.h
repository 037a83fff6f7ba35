/* Opening files and objects. Links are followed here and not by libhdf5, which does not say which
 * file it lacks, waits on a pipe, and cannot follow a link into a file that is being written. */
#pragma once

#include "plugin/files/hdf5/library.h"

G_BEGIN_DECLS

/* The root group of a file. While a run is followed, one that is half written fails. */
H5Handle gst_cuda_matrix_h5_open_file(GstCudaMatrixReader *reader, const gchar *path,
                                      GError **error);

/* The regular file that a link or a virtual source in `holder` names, looked for as libhdf5 does;
 * `variable` is its variable of the environment with more folders. NULL where there is none. */
gchar *gst_cuda_matrix_h5_locate(const gchar *holder, const gchar *name, const gchar *variable);

/* Sets the error of a file or dataset that is missing, and is FALSE. */
gboolean gst_cuda_matrix_h5_fail_to_find(GstCudaMatrixReader *reader, const gchar *name,
                                         GError **error);

/* The group or dataset at a path. 0 where there is no such link; -1, with an error, where there is
 * one that leads nowhere. */
H5Handle gst_cuda_matrix_h5_open(GstCudaMatrixReader *reader, hid_t group, const gchar *path,
                                 GError **error);

/* If a link of the group is external, calls gst_cuda_matrix_add_part() on its file. */
gboolean gst_cuda_matrix_h5_add_linked_part(GstCudaMatrixReader *reader, hid_t group,
                                            const gchar *name, GError **error);

/* The names of a group's hard and external links, and with `soft` of the others. */
GPtrArray *gst_cuda_matrix_h5_children(hid_t group, gboolean soft);

G_END_DECLS

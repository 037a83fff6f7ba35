/* Which datasets of a file are its frames. */
#pragma once

#include "plugin/files/hdf5/library.h"

G_BEGIN_DECLS

typedef struct {
  H5Handle group;   /* that holds them */
  GPtrArray *names; /* one, or the numbered parts of an Eiger's run */
  gboolean is_numbered;
  H5Handle entry; /* of NeXus, where they are what its detector recorded; else 0 */
} H5Choice;

/* By the option `dataset`; else by NeXus' rules; else the only candidate. */
gboolean gst_cuda_matrix_h5_choose(GstCudaMatrixReader *reader, hid_t root, H5Choice *choice,
                                   GError **error);
void gst_cuda_matrix_h5_choice_clear(H5Choice *choice);

/* A group's only child of a NeXus class; without one, its child of the usual name. 0 for none. */
H5Handle gst_cuda_matrix_h5_nexus_child(GstCudaMatrixReader *reader, hid_t group, const gchar *kind,
                                        const gchar *usual_name);

G_END_DECLS

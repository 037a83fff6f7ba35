/* h5py's own compression. libhdf5 lacks it, and Debian's filter plugin for it cannot be loaded, as
 * it is linked to neither libhdf5 nor liblzf. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Teaches libhdf5 to read it, unless someone in this process has. */
void gst_cuda_matrix_lzf_register(void);

G_END_DECLS

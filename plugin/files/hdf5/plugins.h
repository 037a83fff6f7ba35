/* Our decoders as filters of libhdf5, for the chunks that are left to it. */
#pragma once

#include <glib.h>
#include <hdf5.h>

G_BEGIN_DECLS

/* Whether libhdf5 can undo a filter. It is taught to, unless someone in this process has. */
gboolean gst_cuda_matrix_h5_provide_filter(H5Z_filter_t id);

/* For a dataset that libhdf5 is about to read. Bitshuffle's plugin before 0.4, which is Debian
 * 12's, takes zstd for no compression, so ours replaces any for such a dataset. */
void gst_cuda_matrix_h5_overrule_plugins(hid_t dataset);

G_END_DECLS

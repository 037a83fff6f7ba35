/* Lets libhdf5 read chunks of bitshuffle and LZ4 without its plugin. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Does nothing where libhdf5 finds the plugin, which also knows bitshuffle's other compressors. */
void gst_cuda_matrix_bslz4_register(void);

G_END_DECLS

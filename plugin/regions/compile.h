/* From the properties' texts and their files to the named regions of a frame. */
#pragma once

#include "plugin/regions/named.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *regions, *exclude; /* either may be NULL or empty */
  gint width, height;
  GstCudaMatrixMosaic mosaic; /* the frame's own; empty where it is none */
  /* Optional, and of the same size. While no file has changed, what came from files is taken from
   * these, so that moving a shape reads nothing. */
  const GstCudaMatrixRegions *earlier;
} GstCudaMatrixRegionsSource;

/* `element` posts the warnings. */
GstCudaMatrixRegions *gst_cuda_matrix_regions_compile(gpointer element,
                                                      const GstCudaMatrixRegionsSource *source,
                                                      GError **error);

G_END_DECLS

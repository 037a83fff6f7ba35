/* The files that a location names: one file or pipe, a folder, or a glob. */
#pragma once

#include "plugin/files/options.h"

G_BEGIN_DECLS

typedef struct {
  gchar *name;      /* the location without `dataset` */
  gchar *dataset;   /* what followed "::"; NULL for none */
  gboolean is_many; /* a folder or a glob */
  GPtrArray *paths; /* in natural order, and then in the order in which they appeared */
  GStringChunk *text;
  GHashTable *known; /* the same paths, of a run that is followed */
  gchar *kind;       /* of the files that are taken from a folder */
} GstCudaMatrixLocation;

/* Only reads the name. A file that has exactly this name is always that file. */
void gst_cuda_matrix_location_init(GstCudaMatrixLocation *location, const gchar *name);
void gst_cuda_matrix_location_clear(GstCudaMatrixLocation *location);

/* Adds the files that are new. Finding none at all is an error, unless the run is followed. */
gboolean gst_cuda_matrix_location_list(GstCudaMatrixLocation *location,
                                       const GstCudaMatrixReadOptions *options, GError **error);

G_END_DECLS

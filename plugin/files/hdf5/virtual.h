/* Which cells of a virtual dataset come from which source. libhdf5 would keep every source open,
 * and give the fill value for one that it cannot open. */
#pragma once

#include "plugin/files/hdf5/selection.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *file, *dataset;
  H5Selection *cells;  /* of the virtual dataset */
  H5Selection *source; /* NULL for all of it */
  guint order;
  /* In C order: its first and last cell, and the last of any mapping that begins no later. */
  gdouble first, last, reach;
} H5Mapping;

typedef struct H5Virtual H5Virtual;

/* `sizes` are the dataset's. They grow or shrink to what its unlimited sources hold now. */
H5Virtual *gst_cuda_matrix_h5_virtual_new(GstCudaMatrixReader *reader, const gchar *holder,
                                          hid_t creation, gint rank, hsize_t *sizes,
                                          GError **error);
void gst_cuda_matrix_h5_virtual_free(H5Virtual *self);

/* How many sources it has, and how many cells they are to give. */
guint gst_cuda_matrix_h5_virtual_count(const H5Virtual *self);
gdouble gst_cuda_matrix_h5_virtual_cells(const H5Virtual *self);

/* The mappings that may have cells in a box, in the file's order. */
GPtrArray *gst_cuda_matrix_h5_virtual_find(const H5Virtual *self, const hsize_t *low,
                                           const hsize_t *high);

/* A mapping's source dataset. The error names what is missing. */
H5Handle gst_cuda_matrix_h5_virtual_open(GstCudaMatrixReader *reader, const H5Virtual *self,
                                         const H5Mapping *mapping, GError **error);

G_END_DECLS

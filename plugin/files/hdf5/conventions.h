/* What the attributes of NetCDF, NeXus, MATLAB and HDF5's images say about a dataset. */
#pragma once

#include "plugin/files/hdf5/library.h"
#include "plugin/files/stack.h"

G_BEGIN_DECLS

/* Takes `dimensions` as HDF5 has them, and leaves them as the writing program shows them: in
 * Fortran order, the axes are reversed. `group` is the one through which the dataset was reached.
 */
void gst_cuda_matrix_h5_name_axes(hid_t group, hid_t dataset, GstCudaMatrixDimensions *dimensions);

/* Fill values, valid ranges, scale and offset, as the CF conventions have them, for a run that has
 * begun. `stored` is the dataset's type, whose sign may not be that of the run's. */
gboolean gst_cuda_matrix_h5_apply_cf(GstCudaMatrixReader *reader, hid_t dataset, CmType stored,
                                     GError **error);

G_END_DECLS

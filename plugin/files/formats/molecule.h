/* What XYZ and PDB share: each model is a run of one frame, with a row of x, y, z for each atom. */
#pragma once

#include "plugin/files/format.h"
#include "plugin/files/text/lines.h"
#include "plugin/files/text/row.h"

G_BEGIN_DECLS

/* The state of both formats. */
typedef struct {
  GstCudaMatrixLines lines;
  GstCudaMatrixRow row;
  gdouble *coordinates;
  gint64 n_atoms, capacity;
} GstCudaMatrixMolecule;

/* Forgets the last model's atoms. */
gboolean gst_cuda_matrix_molecule_start(GstCudaMatrixReader *reader, GError **error);

/* Adds an atom from the texts of its three coordinates, on the line last read. */
gboolean gst_cuda_matrix_molecule_add(GstCudaMatrixMolecule *molecule, const gchar *const texts[3],
                                      GError **error);

/* Begins the run of the atoms added. */
gboolean gst_cuda_matrix_molecule_finish(GstCudaMatrixReader *reader, GError **error);

gboolean gst_cuda_matrix_molecule_read(GstCudaMatrixReader *reader, gint64 index, gpointer data,
                                       GError **error);
void gst_cuda_matrix_molecule_clear(gpointer state);

G_END_DECLS

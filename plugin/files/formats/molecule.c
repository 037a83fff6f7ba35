#include "plugin/files/formats/molecule.h"

#include <string.h>

#define ATOM_BYTES (3 * sizeof(gdouble))

gboolean gst_cuda_matrix_molecule_start(GstCudaMatrixReader *reader, GError **error) {
  GstCudaMatrixMolecule *molecule = reader->state;
  molecule->n_atoms = 0;
  return molecule->lines.input ||
         gst_cuda_matrix_lines_open(&molecule->lines, &reader->input, error);
}

gboolean gst_cuda_matrix_molecule_add(GstCudaMatrixMolecule *molecule, const gchar *const texts[3],
                                      GError **error) {
  if (molecule->n_atoms == molecule->capacity) {
    gint64 capacity = MAX(1024, 2 * molecule->capacity);
    if (!gst_cuda_matrix_input_allocate(molecule->lines.input, &molecule->coordinates,
                                        (gsize)capacity * ATOM_BYTES, error))
      return FALSE;
    molecule->capacity = capacity;
  }
  gdouble *atom = molecule->coordinates + 3 * molecule->n_atoms++;
  for (gint axis = 0; axis < 3; axis++) {
    if (gst_cuda_matrix_parse_number(texts[axis], &atom[axis]) <= GST_CUDA_MATRIX_FIELD_TEXT)
      return GST_CUDA_MATRIX_LINE_FAIL(&molecule->lines, error,
                                       "the %c coordinate \"%.40s\" is not a number", 'x' + axis,
                                       texts[axis]);
  }
  return TRUE;
}

gboolean gst_cuda_matrix_molecule_finish(GstCudaMatrixReader *reader, GError **error) {
  const GstCudaMatrixMolecule *molecule = reader->state;
  return gst_cuda_matrix_begin_run(reader, (GstCudaMatrixShape){CM_FLOAT64, 3, molecule->n_atoms},
                                   1, error);
}

gboolean gst_cuda_matrix_molecule_read(GstCudaMatrixReader *reader, gint64 index, gpointer data,
                                       GError **error) {
  const GstCudaMatrixMolecule *molecule = reader->state;
  memcpy(data, molecule->coordinates, (gsize)molecule->n_atoms * ATOM_BYTES);
  return TRUE;
}

void gst_cuda_matrix_molecule_clear(gpointer state) {
  GstCudaMatrixMolecule *molecule = state;
  gst_cuda_matrix_lines_clear(&molecule->lines);
  gst_cuda_matrix_row_clear(&molecule->row);
  g_free(molecule->coordinates);
}

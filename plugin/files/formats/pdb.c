/* The Protein Data Bank's format: every ATOM and HETATM record, a frame for each model. */
#include <string.h>

#include "plugin/files/formats/molecule.h"

/* Coordinates stand in fixed columns, and may touch. */
enum { X_START = 30, COORDINATE_WIDTH = 8, Z_END = X_START + 3 * COORDINATE_WIDTH };

static gboolean is_record(const gchar *line, const gchar *name) {
  return g_str_has_prefix(line, name) && !g_ascii_isalpha(line[strlen(name)]);
}

static gboolean is_atom(const gchar *line) {
  return is_record(line, "ATOM") || g_str_has_prefix(line, "HETATM");
}

/* A table may have a title such as "MODEL 3", but its rows do not begin with capitals. */
static gboolean recognises(const guint8 *head, gsize size) {
  static const gchar *const names[] = {"HEADER", "TITLE",  "COMPND", "AUTHOR",
                                       "REMARK", "CRYST1", "MODEL"};
  g_auto(GStrv) lines = gst_cuda_matrix_head_lines(head, size);
  gboolean known = FALSE;
  for (GStrv line = lines; line && *line; line++) {
    if (is_atom(*line) && strlen(*line) >= Z_END && (*line)[X_START + 4] == '.')
      return TRUE;
    if (**line != '#' && !g_ascii_isupper(**line) && *g_strchomp(*line))
      return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
      known |= is_record(*line, names[i]);
    known |= is_atom(*line);
  }
  return known;
}

static gboolean add_atom(GstCudaMatrixMolecule *molecule, GError **error) {
  const GString *line = molecule->lines.text;
  gchar fields[3][COORDINATE_WIDTH + 1];
  const gchar *texts[3];
  if (line->len < Z_END)
    return GST_CUDA_MATRIX_LINE_FAIL(&molecule->lines, error,
                                     "the atom is truncated: its coordinates end at column 54");
  for (gsize axis = 0; axis < 3; axis++) {
    memcpy(fields[axis], line->str + X_START + axis * COORDINATE_WIDTH, COORDINATE_WIDTH);
    fields[axis][COORDINATE_WIDTH] = '\0';
    texts[axis] = g_strstrip(fields[axis]);
  }
  return gst_cuda_matrix_molecule_add(molecule, texts, error);
}

/* A last model with no end is whole if it has no MODEL record, or the size of the one before. */
static gboolean end_with_file(GstCudaMatrixReader *reader, gboolean in_model, GError **error) {
  const GstCudaMatrixMolecule *molecule = reader->state;
  if (molecule->n_atoms == 0 && reader->n_runs == 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it looks like PDB, but has no atoms");
  if (molecule->n_atoms == 0 && !in_model)
    return TRUE;
  if (reader->n_runs == 0 ? in_model : molecule->n_atoms != reader->shape.height)
    return GST_CUDA_MATRIX_LINE_FAIL(&molecule->lines, error,
                                     "it is truncated: its last model has no ENDMDL");
  return gst_cuda_matrix_molecule_finish(reader, error);
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  GstCudaMatrixMolecule *molecule = reader->state;
  GstCudaMatrixLines *lines = &molecule->lines;
  gboolean in_model = FALSE;
  if (!gst_cuda_matrix_molecule_start(reader, error))
    return FALSE;
  for (;;) {
    GstCudaMatrixLineMark before = lines->at;
    GstFlowReturn flow = gst_cuda_matrix_lines_next(lines, error);
    if (flow != GST_FLOW_OK)
      return flow == GST_FLOW_EOS && end_with_file(reader, in_model, error);
    const gchar *line = lines->text->str;
    if (is_atom(line) && !add_atom(molecule, error))
      return FALSE;
    gboolean begins = is_record(line, "MODEL");
    if (!begins && !is_record(line, "ENDMDL") && !is_record(line, "END"))
      continue;
    if (molecule->n_atoms > 0) {
      lines->at = before;
      return gst_cuda_matrix_molecule_finish(reader, error);
    }
    if (in_model)
      return GST_CUDA_MATRIX_LINE_FAIL(lines, error, "a model ends here without any atom");
    in_model = begins;
  }
}

const GstCudaMatrixFileFormat gst_cuda_matrix_pdb_format = {
    .name = "PDB",
    .recognises = recognises,
    .state_size = sizeof(GstCudaMatrixMolecule),
    .next = next,
    .read = gst_cuda_matrix_molecule_read,
    .clear = gst_cuda_matrix_molecule_clear,
};

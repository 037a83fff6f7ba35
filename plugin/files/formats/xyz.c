/* XYZ and extended XYZ: for each frame a count, a comment, and a line for each atom. */
#include <string.h>

#include "plugin/files/formats/molecule.h"

static gboolean parse_count(const GstCudaMatrixRow *row, gint64 *count) {
  return row->n_fields == 1 && !row->is_comment &&
         g_ascii_string_to_signed(row->fields[0].text, 10, 1, G_MAXINT64, count, NULL);
}

static gboolean recognises(const guint8 *head, gsize size) {
  g_auto(GStrv) lines = gst_cuda_matrix_head_lines(head, size);
  g_auto(GstCudaMatrixRow) row = {0};
  gint64 count;
  if (!lines || g_strv_length(lines) < 2)
    return FALSE;
  gst_cuda_matrix_row_split(&row, lines[0], GST_CUDA_MATRIX_SPACES);
  if (!parse_count(&row, &count))
    return FALSE;
  if (strstr(lines[1], "Properties=") || !lines[2])
    return strchr(lines[1], '=') != NULL;
  gst_cuda_matrix_row_split(&row, lines[2], GST_CUDA_MATRIX_SPACES);
  return row.n_fields >= 4 && row.n_numbers >= 3;
}

/* Extended XYZ lists its columns as Properties=NAME:TYPE:COUNT:...; plain XYZ has a name first. */
static guint find_positions(const gchar *comment) {
  const gchar *list = strstr(comment, "Properties=");
  if (!list)
    return 1;
  list += strlen("Properties=");
  list += *list == '"';
  g_autofree gchar *word = g_strndup(list, MIN(strcspn(list, " \t\""), 4096));
  g_auto(GStrv) parts = g_strsplit(word, ":", -1);
  guint64 column = 0;
  for (GStrv part = parts; part[0] && part[1] && part[2]; part += 3) {
    if (g_ascii_strcasecmp(part[0], "pos") == 0)
      return (guint)MIN(column, GST_CUDA_MATRIX_MAX_COLUMNS);
    column += (guint32)g_ascii_strtoull(part[2], NULL, 10);
  }
  return 1;
}

static gboolean next_in_frame(GstCudaMatrixMolecule *molecule, gint64 count, GError **error) {
  GstFlowReturn flow = gst_cuda_matrix_lines_next(&molecule->lines, error);
  if (flow == GST_FLOW_EOS)
    return GST_CUDA_MATRIX_LINE_FAIL(&molecule->lines, error,
                                     "it is truncated: the last frame has %" G_GINT64_FORMAT
                                     " of its %" G_GINT64_FORMAT " atoms",
                                     molecule->n_atoms, count);
  return flow == GST_FLOW_OK;
}

static gboolean read_atoms(GstCudaMatrixMolecule *molecule, gint64 count, GError **error) {
  GstCudaMatrixRow *row = &molecule->row;
  if (!next_in_frame(molecule, count, error))
    return FALSE;
  guint x = find_positions(molecule->lines.text->str);
  while (molecule->n_atoms < count) {
    if (!next_in_frame(molecule, count, error))
      return FALSE;
    gst_cuda_matrix_row_split(row, molecule->lines.text->str, GST_CUDA_MATRIX_SPACES);
    if (row->n_fields < x + 3)
      return GST_CUDA_MATRIX_LINE_FAIL(&molecule->lines, error,
                                       "it is truncated: atom %" G_GINT64_FORMAT
                                       " of %" G_GINT64_FORMAT
                                       " needs a name and three coordinates",
                                       molecule->n_atoms + 1, count);
    const gchar *texts[] = {row->fields[x].text, row->fields[x + 1].text, row->fields[x + 2].text};
    if (!gst_cuda_matrix_molecule_add(molecule, texts, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  GstCudaMatrixMolecule *molecule = reader->state;
  GstCudaMatrixLines *lines = &molecule->lines;
  gint64 count;
  if (!gst_cuda_matrix_molecule_start(reader, error))
    return FALSE;
  do {
    GstFlowReturn flow = gst_cuda_matrix_lines_next(lines, error);
    if (flow != GST_FLOW_OK)
      return flow == GST_FLOW_EOS;
    gst_cuda_matrix_row_split(&molecule->row, lines->text->str, GST_CUDA_MATRIX_SPACES);
  } while (molecule->row.n_fields == 0);
  if (!parse_count(&molecule->row, &count))
    return GST_CUDA_MATRIX_LINE_FAIL(lines, error, "\"%.40s\" is not a count of atoms",
                                     lines->text->str);
  return read_atoms(molecule, count, error) && gst_cuda_matrix_molecule_finish(reader, error);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_xyz_format = {
    .name = "XYZ",
    .recognises = recognises,
    .state_size = sizeof(GstCudaMatrixMolecule),
    .next = next,
    .read = gst_cuda_matrix_molecule_read,
    .clear = gst_cuda_matrix_molecule_clear,
};

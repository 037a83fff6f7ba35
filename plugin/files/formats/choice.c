#include "plugin/files/formats/choice.h"

enum { MAX_LISTED = 20 };

void gst_cuda_matrix_choice_clear(GstCudaMatrixChoice *choice) {
  if (choice->listed)
    g_string_free(g_steal_pointer(&choice->listed), TRUE);
}

const gchar *gst_cuda_matrix_choice_wanted(const GstCudaMatrixReader *reader) {
  const gchar *name = reader->options.dataset;
  return name ? name + (*name == '/') : NULL;
}

static void list(GstCudaMatrixChoice *choice, const gchar *name, gint rank, const gint64 *sizes) {
  if (!choice->listed)
    choice->listed = g_string_new(NULL);
  if (choice->n_offered == MAX_LISTED)
    g_string_append(choice->listed, ", ...");
  if (choice->n_offered++ >= MAX_LISTED)
    return;
  g_string_append_printf(choice->listed, "%s%.200s (", choice->listed->len ? ", " : "", name);
  for (gint axis = 0; axis < rank; axis++)
    g_string_append_printf(choice->listed, "%s%" G_GINT64_FORMAT, axis ? "x" : "", sizes[axis]);
  g_string_append(choice->listed, rank ? ")" : "1)");
}

gboolean gst_cuda_matrix_choice_offer(GstCudaMatrixChoice *choice,
                                      const GstCudaMatrixReader *reader, const gchar *name,
                                      gint rank, const gint64 *sizes) {
  const gchar *wanted = gst_cuda_matrix_choice_wanted(reader);
  gint n_long = 0;
  for (gint axis = 0; axis < rank; axis++)
    n_long += sizes[axis] > 1;
  gint merit = wanted ? g_str_equal(name, wanted) : 1 + MIN(n_long, 2);
  list(choice, name, rank, sizes);
  if (merit == 0 || merit < choice->merit)
    return FALSE;
  choice->n_best = merit == choice->merit ? choice->n_best + 1 : 1;
  choice->merit = merit;
  return choice->n_best == 1;
}

gboolean gst_cuda_matrix_choice_finish(const GstCudaMatrixChoice *choice,
                                       GstCudaMatrixReader *reader, GError **error) {
  const gchar *wanted = gst_cuda_matrix_choice_wanted(reader);
  if (choice->n_best == 1)
    return TRUE;
  if (choice->n_offered == 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it holds no full array of real numbers");
  if (choice->n_best == 0)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "it has no full array of real numbers named \"%s\"; it has %s", wanted,
        choice->listed->str);
  return GST_CUDA_MATRIX_READER_REFUSE(
      reader, error, "it holds several arrays; pick one with dataset=NAME or FILE::NAME, of %s",
      choice->listed->str);
}

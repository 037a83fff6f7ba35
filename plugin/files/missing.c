#include "plugin/files/missing.h"

#include <errno.h>

static const struct {
  const gchar *pattern, *advice;
} slips[] = {
    {"^[a-z][a-z0-9+]*://", "Give the path of a file on this machine, not a URL"},
    {"^~", "The shell has not expanded the ~: write $HOME in its place"},
    {"%[0-9]*d", "For numbered files, write * in place of the number, as in 'img_*.tif'"},
    {"^[-+]?[0-9]+(\\.[0-9]*)?$", "The name of a file is needed here, not a number"},
    {"\\.(h5|hdf5|nxs|nc|mat|npz|fits)[:/]", "A dataset follows two colons, as in run.h5::/data"},
};

static gchar *advise(const gchar *path) {
  for (gsize i = 0; i < G_N_ELEMENTS(slips); i++) {
    if (g_regex_match_simple(slips[i].pattern, path, G_REGEX_RAW, 0))
      return g_strdup(slips[i].advice);
  }
  g_autofree gchar *whole = g_canonicalize_filename(path, NULL);
  g_autofree gchar *folder = g_path_get_dirname(whole);
  return g_strdup_printf(g_file_test(folder, G_FILE_TEST_IS_DIR)
                             ? "Check the name against the files in %s"
                             : "Check the path: there is no folder %s",
                         folder);
}

gchar *gst_cuda_matrix_explain_missing(const gchar *path) {
  g_autofree gchar *advice = advise(path);
  return g_strdup_printf("%s. %s", g_strerror(ENOENT), advice);
}

/* ImageJ's selections, alone and in an archive. */
#include "plugin/files/roi.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static gboolean check_runs(const gchar *name, const CmCanvas *canvas, gpointer data,
                           GError **error) {
  gint64 end = 0;
  g_assert(g_utf8_validate(name, -1, NULL));
  for (gint64 i = 0; i < canvas->n_runs; i++) {
    CmLabelRun run = canvas->runs[i];
    gint64 first = (gint64)run.y * canvas->width + run.x;
    g_assert(run.x >= 0 && run.length > 0 && run.x + run.length <= canvas->width);
    g_assert(first >= end && run.y < canvas->height);
    end = first + run.length;
  }
  return TRUE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  GError *error = NULL;
  CmCanvas canvas = {.width = 130, .height = 70};
  gboolean done =
      gst_cuda_matrix_read_rois(fuzz_file(data, size), &canvas, check_runs, NULL, &error);
  fuzz_check_error(!done, &error);
  free(canvas.runs);
  return 0;
}

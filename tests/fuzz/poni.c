/* pyFAI's geometry files, and the plan that a small frame gets from each. */
#include "plugin/files/poni.h"

#include "cpu/radial_plan.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  enum { WIDTH = 5, HEIGHT = 3 };
  GError *error = NULL;
  GstCudaMatrixPoniFile file;
  gboolean read = gst_cuda_matrix_read_poni(fuzz_file(data, size), &file, &error);
  fuzz_check_error(!read, &error);
  if (!read)
    return 0;
  g_assert(file.poni.distance > 0 && file.poni.pixel1 > 0 && file.poni.pixel2 > 0);
  g_assert(file.poni.orientation >= 1 && file.poni.orientation <= 4);
  CmRadialRequest request = {
      cm_geometry_of_poni(&file.poni, WIDTH, HEIGHT),
      {(CmUnit)(size % 3), -INFINITY, INFINITY, 7, size / 3 % 2 ? 4 : 1, size / 6 % 2},
      WIDTH,
      HEIGHT};
  CmWorkers *workers = cm_workers_new(1);
  CmRadialPlan plan;
  CmStatus status;
  if (cm_radial_plan_make(&request, workers, &plan, &status))
    cm_radial_plan_clear(&plan);
  cm_workers_free(workers);
  return 0;
}

#include <math.h>

#include "tests/kernels/inputs.h"

static Frame random_weights(Trial *trial, int64_t cells) {
  int64_t most = one_in(trial, 4) && cells < 5000 ? 700 : cells < 200000 ? 40 : 5;
  Size size = {(cells + CM_WEIGHTS_GROUP - 1) / CM_WEIGHTS_GROUP * CM_WEIGHTS_GROUP,
               1 + random_below(trial, one_in(trial, 2) ? most : 3)};
  CmView view =
      cm_view_packed(NULL, one_in(trial, 4) ? CM_FLOAT64 : CM_FLOAT32, size.width, size.height);
  Frame weights = random_bytes(trial, view, 0, (size_t)(view.stride * view.height));
  for (int64_t i = 0; i < size.width * size.height; i++)
    set_cell(&weights.view, i % size.width, i / size.width,
             (CmValue){.f = i % size.width < cells ? 4 * random_unit(trial) - 1 : 0});
  describe(trial, " weights=%dx%s", (int)size.height, cm_type_name(view.type));
  return weights;
}

void check_weighted_sums(Trial *trial) {
  Size size = random_size(trial);
  Frame frame = random_frame(trial, "frame", random_type(trial), size, LAYOUT_ANY);
  fill_frame(trial, &frame, 100);
  spoil_frame(trial, &frame);
  Frame weights = random_weights(trial, size.width * size.height);
  int64_t images = weights.view.height, count = 0;
  CmWeightedSumsJob job = {.regions = random_regions(trial, size, 1, 4),
                           .sums = borrow(images, sizeof(double))};
  random_bounds(trial, "valid", &frame.view, &job.valid_min, &job.valid_max);

  CmRegion kept = job.regions->store->kept;
  kept.n_cells = size.width * size.height;
  const Sample *samples =
      valid_samples(&frame.view, &(CmRegionSet){.store = job.regions->store, .regions = &kept}, 0,
                    job.valid_min, job.valid_max, &count);
  long double *sums = borrow(images, sizeof *sums), *magnitudes = borrow(images, sizeof *sums);
  for (int64_t image = 0; image < images; image++) {
    for (const Sample *sample = samples; sample < samples + count; sample++) {
      int64_t cell = sample->at.y * size.width + sample->at.x;
      long double product = sample->value * cell_number(&weights.view, cell, image);
      sums[image] += product;
      magnitudes[image] += fabsl(product);
    }
  }
  while (next_target(trial)) {
    job.view = upload(trial, &frame);
    job.weights = upload(trial, &weights);
    bool ran = launch(trial, &job);
    for (int64_t image = 0; ran && image < images; image++)
      expect_near(trial, "sum", image, job.sums[image], sums[image], 1e-12L * magnitudes[image]);
  }
  cm_region_set_free(job.regions);
}

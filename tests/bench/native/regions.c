/* Region sets for the benchmark's Python. Each call returns NULL on failure. */
#include <stdlib.h>

#include "caps/region.h"

#pragma GCC visibility push(default)
const CmRegionSet *bench_regions_new(int32_t width, int32_t height, const CmBox *boxes,
                                     int32_t n_boxes, const CmView *labels, CmStatus *status);
void bench_regions_free(const CmRegionSet *set);
#pragma GCC visibility pop

/* The boxes, and then a region for each label of the image, if there is one. */
const CmRegionSet *bench_regions_new(int32_t width, int32_t height, const CmBox *boxes,
                                     int32_t n_boxes, const CmView *labels, CmStatus *status) {
  CmRegionBuilder *builder = cm_region_builder_new(width, height, NULL, status);
  bool added = builder != NULL;
  for (int32_t i = 0; added && i < n_boxes; i++)
    added = cm_region_builder_add_box(builder, boxes[i], status);
  if (added && labels) {
    int64_t *values = NULL;
    int32_t count;
    added = cm_region_builder_add_labels(builder, labels, INT32_MAX, &values, &count, status);
    free(values);
  }
  if (added)
    return cm_region_builder_finish(builder, status);
  cm_region_builder_free(builder);
  return NULL;
}

void bench_regions_free(const CmRegionSet *set) {
  cm_region_set_free(set);
}

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/kernels/inputs.h"

static CmBox random_box(Trial *trial, Size size, int64_t shrink) {
  if (shrink == 1 && one_in(trial, 3))
    return (CmBox){0, 0, size.width, size.height};
  CmBox box;
  box.width = 1 + random_below(trial, (size.width + shrink - 1) / shrink);
  box.height = 1 + random_below(trial, (size.height + shrink - 1) / shrink);
  box.x = random_below(trial, size.width - box.width + 1);
  box.y = random_below(trial, size.height - box.height + 1);
  return box;
}

/* Speckle or stripes within a box, with at least one cell set. */
static CmView random_mask(Trial *trial, Size size, CmBox box) {
  static const int sparseness[] = {2, 2, 10, 300};
  uint8_t *cells = borrow(size.width * size.height, 1);
  int every = RANDOM_OF(trial, sparseness);
  int64_t stripe = one_in(trial, 2) ? 1 + random_below(trial, 100) : 0;
  for (int64_t y = box.y; y < box.y + box.height; y++) {
    for (int64_t x = box.x; x < box.x + box.width; x++)
      cells[y * size.width + x] = stripe ? (x + y) / stripe % every == 0 : one_in(trial, every);
  }
  cells[box.y * size.width + box.x] = 1;
  return cm_view_packed(cells, CM_UINT8, size.width, size.height);
}

static bool add_list(Trial *trial, CmRegionBuilder *builder, CmBox box, CmStatus *status) {
  int64_t count = 1 + random_below(trial, box.width * box.height / (one_in(trial, 2) ? 4 : 64) + 4);
  CmCell *cells = borrow(count, sizeof *cells);
  for (int64_t i = 0; i < count; i++) {
    cells[i].x = (int32_t)(box.x + random_below(trial, box.width));
    cells[i].y = (int32_t)(box.y + random_below(trial, box.height));
  }
  return cm_region_builder_add_cells(builder, cells, count, status);
}

static bool add_scattered(Trial *trial, CmRegionBuilder *builder, Size size, int count,
                          CmStatus *status) {
  bool added = true, only_boxes = one_in(trial, 3);
  for (int i = 0; added && i < count; i++) {
    CmBox box = random_box(trial, size, count > 4 ? (int64_t)sqrt(count) : 1);
    int64_t form = only_boxes ? 0 : random_below(trial, 3);
    if (form == 1 && i < 8) {
      CmView mask = random_mask(trial, size, box);
      added = cm_region_builder_add_mask(builder, &mask, status);
    } else {
      added = form == 2 ? add_list(trial, builder, box, status)
                        : cm_region_builder_add_box(builder, box, status);
    }
  }
  return added;
}

/* A grid of tiles, or the same tiles with slanted edges as a label image. */
static bool add_tiling(Trial *trial, CmRegionBuilder *builder, Size size, int64_t columns,
                       int64_t rows, CmStatus *status) {
  if (one_in(trial, 2)) {
    bool added = true;
    for (int64_t i = 0; added && i < columns * rows; i++) {
      CmBox box = {i % columns * size.width / columns, i / columns * size.height / rows, 0, 0};
      box.width = (i % columns + 1) * size.width / columns - box.x;
      box.height = (i / columns + 1) * size.height / rows - box.y;
      added = cm_region_builder_add_box(builder, box, status);
    }
    return added;
  }
  uint16_t *cells = borrow(size.width * size.height, sizeof *cells);
  for (int64_t i = 0; i < size.width * size.height; i++) {
    int64_t y = i / size.width, x = (i + y / 2) % size.width;
    cells[i] = (uint16_t)(1 + x * columns / size.width + y * rows / size.height * columns);
  }
  CmView image = cm_view_packed(cells, CM_UINT16, size.width, size.height);
  int64_t *labels = NULL;
  int32_t count;
  bool added = cm_region_builder_add_labels(builder, &image, INT16_MAX, &labels, &count, status);
  free(labels);
  return added;
}

static bool add_regions(Trial *trial, CmRegionBuilder *builder, Size size, int least, int most,
                        CmStatus *status) {
  if (least == 1 && one_in(trial, 3))
    return cm_region_builder_add_box(builder, (CmBox){0, 0, size.width, size.height}, status);
  int64_t columns = 1 + random_below(trial, (int64_t)fmin(sqrt(most), (double)size.width));
  int64_t rows = 1 + random_below(trial, (int64_t)fmin(sqrt(most), (double)size.height));
  if (columns * rows >= least && one_in(trial, 4))
    return add_tiling(trial, builder, size, columns, rows, status);
  int count = least + (int)random_below(trial, one_in(trial, 4) ? most - least + 1 : 3);
  return add_scattered(trial, builder, size, count, status);
}

const CmRegionSet *random_regions(Trial *trial, Size size, int least, int most) {
  CmStatus status;
  CmView excluded = {0};
  if (one_in(trial, 6))
    excluded = random_mask(trial, size, random_box(trial, size, 1));
  CmRegionBuilder *builder = cm_region_builder_new((int32_t)size.width, (int32_t)size.height,
                                                   excluded.data ? &excluded : NULL, &status);
  const CmRegionSet *set = builder && add_regions(trial, builder, size, least, most, &status)
                               ? cm_region_builder_finish(builder, &status)
                               : NULL;
  if (!set) {
    printf("cannot make regions: %s\n", status.text);
    exit(EXIT_FAILURE);
  }
  describe(trial, " regions=%d", set->n_regions);
  for (const CmRegion *region = set->regions; region < set->regions + set->n_regions; region++) {
    static const char *const forms[] = {"rectangle", "bitmap", "list"};
    if (region < set->regions + 3) {
      describe(trial, " %s(%dx%d+%d+%d)", forms[region->form], region->width, region->height,
               region->x, region->y);
    }
  }
  return set;
}

Sample *valid_samples(const CmView *view, const CmRegionSet *set, int64_t index, double low,
                      double high, int64_t *count) {
  const CmRegion *region = &set->regions[index];
  bool listed = region->form == CM_REGION_LIST;
  Sample *samples = borrow(region->n_cells, sizeof *samples);
  *count = 0;
  for (int64_t i = 0; i < (listed ? region->n_cells : (int64_t)region->width * region->height);
       i++) {
    CmCell at = listed ? set->store->cells[region->first + i]
                       : (CmCell){region->x + (int32_t)(i % region->width),
                                  region->y + (int32_t)(i / region->width)};
    if (region->form == CM_REGION_BITMAP && !cm_region_has(region, set->store->words, at.x, at.y))
      continue;
    long double value = cell_number(view, at.x, at.y);
    if (isfinite(value) && value >= low && value <= high)
      samples[(*count)++] = (Sample){value, at};
  }
  return samples;
}

static int compare_samples(const void *a, const void *b) {
  long double first = ((const Sample *)a)->value, second = ((const Sample *)b)->value;
  return (first > second) - (first < second);
}

void sort_samples(Sample *samples, int64_t count) {
  qsort(samples, count, sizeof *samples, compare_samples);
}

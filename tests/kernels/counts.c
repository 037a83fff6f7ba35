/* One thread counts more than 2³² equal cells, of a frame whose rows are all the same memory. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "cpu/order.h"

enum { SIDE = 66001, COMMON = 200, RARE = 7 };

int main(void) {
  static uint8_t row[SIDE];
  memset(row, COMMON, sizeof row);
  row[SIDE - 1] = RARE;
  CmView view = cm_view_packed(row, CM_UINT8, SIDE, SIDE);
  view.stride = 0;

  CmStatus status;
  const CmLevel *level = cm_level_choose(&status);
  if (!level) {
    puts(status.text);
    return 1;
  }
  CmRegion whole = {.width = SIDE, .height = SIDE, .n_cells = (int64_t)SIDE * SIDE};
  CmRange range = cm_range_new(CM_UINT8, -INFINITY, INFINITY);
  CmSource source = cm_source_new(level->routines, &view, &range,
                                  &(CmRegionSet){.regions = &whole, .n_regions = 1}, 0);
  CmBuckets buckets = cm_buckets_of_range(&source);
  CmWorkspace workspace = {0};
  const int64_t *counts =
      cm_count_buckets(&(CmExecutor){level->routines, NULL, 1, &workspace}, &source, &buckets);
  int64_t common = counts ? counts[COMMON] : 0, rare = counts ? counts[RARE] : 0;
  cm_workspace_clear(&workspace);
  printf("%" PRId64 " common cells and %" PRId64 " rare ones\n", common, rare);
  return common != whole.n_cells - SIDE || rare != SIDE;
}

#include "caps/ops/blockdist_columns.h"

enum { REGION_A, REGION_B, COUNT_A, COUNT_B, MEAN_ABS_DIFF, ENERGY, WASSERSTEIN, N_FIELDS };

static const CmField fields[N_FIELDS] = {
    [REGION_A] = {"region_a", CM_COLUMN_TEXT, 0, "distances",
                  "the names; b is in the earlier or stored frame"},
    [REGION_B] = {"region_b", CM_COLUMN_TEXT, 0, "distances", NULL},
    [COUNT_A] = {"count_a", CM_COLUMN_INT64, 0, "distances",
                 "the numbers of valid values; if either is 0, the rest is absent"},
    [COUNT_B] = {"count_b", CM_COLUMN_INT64, 0, "distances", NULL},
    [MEAN_ABS_DIFF] = {"mean_abs_diff", CM_COLUMN_FLOAT64, 0, "distances",
                       "the mean of |a − b| over all count_a × count_b pairs"},
    [ENERGY] = {"energy_distance", CM_COLUMN_FLOAT64, 0, "distances",
                "√(2 ∫ (F − G)²), as scipy.stats.energy_distance"},
    [WASSERSTEIN] = {"wasserstein", CM_COLUMN_FLOAT64, 0, "distances",
                     "∫ |F − G|, as scipy.stats.wasserstein_distance"},
};

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmBlockdistJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
  spans[1] = cm_span_of_view(&job->earlier);
}

const CmOperationInfo cm_blockdist_operation = {
    .name = "blockdist",
    .job_size = sizeof(CmBlockdistJob),
    .device_spans = list_spans,
    .fields = &(const CmFields){fields, N_FIELDS},
};

static void fill_pair(const CmColumn *columns, int64_t row, int32_t a, int32_t b,
                      const CmPairTotals *totals) {
  CmDistances distances = cm_blockdist_distances(totals);
  columns[REGION_A].indices[row] = a;
  columns[REGION_B].indices[row] = b;
  columns[COUNT_A].values[row].i = totals->count_a;
  columns[COUNT_B].values[row].i = totals->count_b;
  cm_column_set_double(&columns[MEAN_ABS_DIFF], row, distances.mean_abs_diff);
  cm_column_set_double(&columns[ENERGY], row, distances.energy_distance);
  cm_column_set_double(&columns[WASSERSTEIN], row, distances.wasserstein);
}

static void fill_with_earlier(void *source, const CmColumn *columns, int64_t first, int64_t end) {
  const CmBlockdistJob *job = source;
  for (int64_t row = first; row < end; row++)
    fill_pair(columns, row, (int32_t)row, (int32_t)row, &job->pairs[row]);
}

static void fill_all_pairs(void *source, const CmColumn *columns, int64_t first, int64_t end) {
  const CmBlockdistJob *job = source;
  int32_t count = job->regions->n_regions, a = 0;
  int64_t b = first + 1;
  for (int64_t row = first; row < end; row++, b++) {
    for (; b >= count; a++)
      b -= count - a - 2;
    fill_pair(columns, row, a, (int32_t)b, &job->pairs[row]);
  }
}

void cm_blockdist_rows(const CmBlockdistJob *job, CmTexts names, CmRows *rows) {
  rows->count = cm_blockdist_pair_count(job);
  rows->fill = job->earlier.data ? fill_with_earlier : fill_all_pairs;
  rows->source = (void *)job;
  rows->extents[REGION_A].texts = rows->extents[REGION_B].texts = names;
}

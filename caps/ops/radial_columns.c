#include "caps/ops/radial_columns.h"

enum { SECTOR, POSITION, INTENSITY, WHOLE_COUNTS, SPLIT_COUNTS, N_FIELDS };

static const CmField fields[N_FIELDS] = {
    [SECTOR] = {"sector", CM_COLUMN_INT64, 0, "profile", "the sector's number, from 0"},
    [POSITION] = {"position", CM_COLUMN_FLOAT64_ARRAY, 0, "profile", "the centre of each bin"},
    [INTENSITY] = {"intensity", CM_COLUMN_FLOAT64_ARRAY, 0, "profile",
                   "Σ w v / Σ w Ω P in each bin; NaN where it has no valid pixel"},
    [WHOLE_COUNTS] = {"counts", CM_COLUMN_INT64_ARRAY, CM_RADIAL_WHOLE_CELLS, "profile",
                      "Σ w in each bin: its valid pixels, which are whole numbers unless split"},
    [SPLIT_COUNTS] = {"counts", CM_COLUMN_FLOAT64_ARRAY, CM_RADIAL_SPLIT_CELLS, "profile",
                      "Σ w in each bin: the shares of its valid pixels"},
};

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmRadialJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
  spans[1] = cm_span_of_view(&job->mask);
  for (int i = 0; i < CM_RADIAL_ARRAYS; i++)
    spans[2 + i] = cm_span_of_view(&job->plan.arrays[i]);
}

const CmOperationInfo cm_radial_operation = {
    .name = "radial",
    .job_size = sizeof(CmRadialJob),
    .device_spans = list_spans,
    .fields = &(const CmFields){fields, N_FIELDS},
};

static void fill(void *source, const CmColumn *columns, int64_t first, int64_t end) {
  const CmRadialJob *job = source;
  const CmRadialBins *bins = &job->plan.bins;
  const CmColumn *counts = &columns[bins->split ? SPLIT_COUNTS : WHOLE_COUNTS];
  double width = (bins->max - bins->min) / bins->bins;
  for (int64_t row = first; row < end; row++) {
    int64_t at = row * bins->bins;
    columns[SECTOR].values[row].i = row;
    columns[POSITION].offsets[row] = columns[INTENSITY].offsets[row] = counts->offsets[row] = at;
    for (int32_t bin = 0; bin < bins->bins; bin++, at++) {
      const CmRadialSums *sums = &job->sums[at];
      double intensity = sums->norm > 0 ? sums->signal / sums->norm : NAN;
      columns[POSITION].values[at].f = bins->min + (bin + 0.5) * width;
      columns[INTENSITY].values[at].f = isfinite(intensity) ? intensity : NAN;
      counts->values[at] =
          bins->split ? (CmValue){.f = sums->count} : (CmValue){.i = (int64_t)sums->count};
    }
  }
}

void cm_radial_rows(const CmRadialJob *job, CmRows *rows) {
  rows->count = job->plan.bins.sectors;
  rows->fill = fill;
  rows->source = (void *)job;
  for (int field = POSITION; field < N_FIELDS; field++)
    rows->extents[field].n_values = cm_radial_all_bins(&job->plan.bins);
}

#include "caps/ops/pairdist_columns.h"

#include <math.h>

enum { PAIRS, SUM_SQ_DIFF, DRMSD, MAX_ABS_DIFF, MAX_I, MAX_J, N_FIELDS };

static const CmField fields[N_FIELDS] = {
    [PAIRS] = {"pairs", CM_COLUMN_INT64, 0, "drmsd",
               "how many pairs were used; one with a distance that is not finite is left out"},
    [SUM_SQ_DIFF] = {"sum_sq_diff", CM_COLUMN_FLOAT64, 0, "drmsd", "Σ (d(i,j) − d_ref(i,j))²"},
    [DRMSD] = {"drmsd", CM_COLUMN_FLOAT64, 0, "drmsd", "√(sum_sq_diff / pairs)"},
    [MAX_ABS_DIFF] = {"max_abs_diff", CM_COLUMN_FLOAT64, 0, "drmsd", "the largest |d − d_ref|"},
    [MAX_I] = {"max_i", CM_COLUMN_INT64, 0, "drmsd", "the first pair that has it, as rows from 0"},
    [MAX_J] = {"max_j", CM_COLUMN_INT64, 0, "drmsd", NULL},
};

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmPairdistJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
  spans[1] = cm_span_of_view(&job->reference);
}

const CmOperationInfo cm_pairdist_operation = {
    .name = "pairdist",
    .job_size = sizeof(CmPairdistJob),
    .device_spans = list_spans,
    .fields = &(const CmFields){fields, N_FIELDS},
};

static void fill(void *source, const CmColumn *columns, int64_t row, int64_t end) {
  const CmPairdistTotals *totals = &((const CmPairdistJob *)source)->totals;
  bool any = totals->pairs > 0;
  columns[PAIRS].values[row].i = totals->pairs;
  cm_column_set_double(&columns[SUM_SQ_DIFF], row, totals->sum_sq_diff);
  cm_column_set_double(&columns[DRMSD], row,
                       any ? sqrt(totals->sum_sq_diff / (double)totals->pairs) : NAN);
  cm_column_set_double(&columns[MAX_ABS_DIFF], row, any ? totals->max_abs_diff : NAN);
  cm_column_set_int(&columns[MAX_I], row, totals->max_i, any);
  cm_column_set_int(&columns[MAX_J], row, totals->max_j, any);
}

void cm_pairdist_rows(const CmPairdistJob *job, CmRows *rows) {
  rows->count = 1;
  rows->fill = fill;
  rows->source = (void *)job;
}

#include "caps/ops/objects_columns.h"

#include <math.h>
#include <string.h>

#include "caps/ops/figures.h"
#include "caps/ops/weights.h"
#include "caps/ops/wide.h"

// clang-format off
enum {
  OBJECTS, FOREGROUND, THRESHOLD,
  OBJECT, X, Y, WIDTH, HEIGHT, COUNT,
  SUM, MEAN, STDDEV, MIN, MAX, MIN_X, MIN_Y, MAX_X, MAX_Y,
  CENTROID_X, CENTROID_Y, SIGMA_X, SIGMA_Y, COV_XY, SIGMA_MAJOR, SIGMA_MINOR, ANGLE,
  CENTER_X, CENTER_Y, MAJOR_AXIS, MINOR_AXIS, SHAPE_ANGLE,
  N_FIELDS
};
// clang-format on

#define SUMMARY CM_RECORDS_SUMMARY, "summary"
#define EACH CM_RECORDS_OBJECTS, "object"
#define STATS CM_RECORDS_OBJECTS | CM_METRIC_STATS, "stats"
#define MOMENTS CM_RECORDS_OBJECTS | CM_METRIC_MOMENTS, "moments"
#define SHAPE CM_RECORDS_OBJECTS | CM_METRIC_SHAPE, "shape"

static const CmField fields[N_FIELDS] = {
    [OBJECTS] = {"objects", CM_COLUMN_INT64, SUMMARY, "how many objects were kept"},
    [FOREGROUND] = {"foreground", CM_COLUMN_INT64, SUMMARY, "how many pixels those have"},
    [THRESHOLD] = {"threshold", CM_COLUMN_FLOAT64, SUMMARY,
                   "Otsu's level, or else the property where it is set"},
    [OBJECT] = {"object", CM_COLUMN_INT64, EACH,
                "its number, from 1, in the row order of the objects' first pixels"},
    [X] = {"x", CM_COLUMN_INT64, EACH, "its bounding box"},
    [Y] = {"y", CM_COLUMN_INT64, EACH, NULL},
    [WIDTH] = {"width", CM_COLUMN_INT64, EACH, NULL},
    [HEIGHT] = {"height", CM_COLUMN_INT64, EACH, NULL},
    [COUNT] = {"count", CM_COLUMN_INT64, EACH, "its area, in pixels"},
    [SUM] = {"sum", CM_COLUMN_SUM, STATS, "of its values"},
    [MEAN] = {"mean", CM_COLUMN_FLOAT64, STATS, NULL},
    [STDDEV] = {"stddev", CM_COLUMN_FLOAT64, STATS, NULL},
    [MIN] = {"min", CM_COLUMN_CELL, STATS, NULL},
    [MAX] = {"max", CM_COLUMN_CELL, STATS, NULL},
    [MIN_X] = {"min_x", CM_COLUMN_INT64, STATS, "where each extreme first occurs, in row order"},
    [MIN_Y] = {"min_y", CM_COLUMN_INT64, STATS, NULL},
    [MAX_X] = {"max_x", CM_COLUMN_INT64, STATS, NULL},
    [MAX_Y] = {"max_y", CM_COLUMN_INT64, STATS, NULL},
    [CENTROID_X] = {"centroid_x", CM_COLUMN_FLOAT64, MOMENTS,
                    "the mean position, where each pixel weighs its value"},
    [CENTROID_Y] = {"centroid_y", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [SIGMA_X] = {"sigma_x", CM_COLUMN_FLOAT64, MOMENTS, "the spread about it, as on cudareduce"},
    [SIGMA_Y] = {"sigma_y", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [COV_XY] = {"cov_xy", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [SIGMA_MAJOR] = {"sigma_major", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [SIGMA_MINOR] = {"sigma_minor", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [ANGLE] = {"angle", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [CENTER_X] = {"center_x", CM_COLUMN_FLOAT64, SHAPE,
                  "the mean position, where all pixels weigh the same"},
    [CENTER_Y] = {"center_y", CM_COLUMN_FLOAT64, SHAPE, NULL},
    [MAJOR_AXIS] = {"major_axis", CM_COLUMN_FLOAT64, SHAPE,
                    "4 √λ, for the eigenvalues λ of the positions' covariance matrix: the axes of "
                    "the ellipse with the same moments"},
    [MINOR_AXIS] = {"minor_axis", CM_COLUMN_FLOAT64, SHAPE, NULL},
    [SHAPE_ANGLE] = {"shape_angle", CM_COLUMN_FLOAT64, SHAPE,
                     "of the major axis, in degrees from +x toward +y, above −90 and up to 90; "
                     "absent where both axes are equally long"},
};

static const CmFields all_fields = {fields, N_FIELDS};

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmObjectsJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
  spans[1] = cm_span_of_view(&job->mask);
}

const CmOperationInfo cm_objects_operation = {
    .name = "objects",
    .job_size = sizeof(CmObjectsJob),
    .device_spans = list_spans,
    .fields = &all_fields,
};

/* Whole sums give their figures as those of a region of integers do. */
static CmFigures figures_of(const CmTotals *totals, unsigned metrics) {
  CmReduceJob job = {.view.type = CM_INT32, .metrics = metrics, .totals = totals};
  CmFigures figures;
  cm_figures_take_exact(&job, 0, &figures);
  return figures;
}

static CmFigures stats_of(const CmObject *object, int sum) {
  CmTotals totals;
  totals.count = object->count;
  totals.exact_sum = object->sums[sum];
  totals.exact_squares = (CmUint128)object->sums[CM_SUM_SQUARES];
  return figures_of(&totals, CM_METRIC_STATS);
}

/* From the total weight, and the five moments after it. */
static CmShape shape_of(CmInt128 weight, const CmInt128 *moments) {
  CmTotals totals;
  totals.count = 1;
  totals.exact_moments[CM_W] = weight;
  memcpy(&totals.exact_moments[CM_WX], moments, (CM_MOMENT_COUNT - CM_WX) * sizeof *moments);
  return figures_of(&totals, CM_METRIC_MOMENTS).shape;
}

static void fill_exact_sums(const CmColumn *columns, int64_t row, const CmObject *object) {
  CmFigures figures = stats_of(object, CM_W);
  columns[SUM].values[row].i = (int64_t)object->sums[CM_W];
  columns[MEAN].values[row].f = figures.mean;
  columns[STDDEV].values[row].f = figures.stddev;
}

static void fill_weighed_sums(const CmColumn *columns, int64_t row, const CmView *view,
                              const CmObject *object) {
  CmWeights weights = cm_weights_new(view, object->min, object->max);
  double sum = cm_wide_round(object->sums[CM_W]);
  double mean = ldexp(sum / (double)object->count, -weights.exponent);
  double stddev = stats_of(object, CM_SUM_DEVIATIONS).stddev;
  cm_column_set_double(&columns[SUM], row, ldexp(sum, -weights.exponent));
  columns[MEAN].values[row].f = fmin(fmax(mean, cm_value_to_double(view->type, object->min)),
                                     cm_value_to_double(view->type, object->max)) +
                                0.0;
  columns[STDDEV].values[row].f = ldexp(stddev, weights.cut - weights.exponent);
}

/* Adding 0 makes -0 and 0, which compare equal, read the same. */
static CmValue without_negative_zero(CmType type, CmValue value) {
  return cm_type_is_float(type) ? (CmValue){.f = value.f + 0.0} : value;
}

static void fill_stats(const CmColumn *columns, int64_t row, const CmView *view,
                       const CmObject *object) {
  if (cm_type_is_exact(view->type))
    fill_exact_sums(columns, row, object);
  else
    fill_weighed_sums(columns, row, view, object);
  uint32_t width = (uint32_t)view->width;
  columns[MIN].values[row] = without_negative_zero(view->type, object->min);
  columns[MAX].values[row] = without_negative_zero(view->type, object->max);
  columns[MIN_X].values[row].i = object->min_at % width;
  columns[MIN_Y].values[row].i = object->min_at / width;
  columns[MAX_X].values[row].i = object->max_at % width;
  columns[MAX_Y].values[row].i = object->max_at / width;
}

static void fill_doubles(const CmColumn *columns, int64_t row, const double *values, int count) {
  for (int i = 0; i < count; i++)
    cm_column_set_double(&columns[i], row, values[i]);
}

static void fill_object(const CmObjectsResults *results, const CmColumn *columns, int64_t row,
                        int64_t index) {
  const CmObject *object = &results->job->objects[index];
  columns[OBJECT].values[row].i = index + 1;
  columns[X].values[row].i = object->left;
  columns[Y].values[row].i = object->top;
  columns[WIDTH].values[row].i = object->right - object->left + 1;
  columns[HEIGHT].values[row].i = object->bottom - object->top + 1;
  columns[COUNT].values[row].i = object->count;
  if (results->flags & CM_METRIC_STATS)
    fill_stats(columns, row, &results->job->view, object);
  if (results->flags & CM_METRIC_MOMENTS) {
    CmShape s = shape_of(object->sums[CM_W], &object->sums[CM_WX]);
    const double values[] = {s.centroid_x, s.centroid_y,  s.sigma_x,     s.sigma_y,
                             s.cov_xy,     s.sigma_major, s.sigma_minor, s.angle};
    fill_doubles(&columns[CENTROID_X], row, values, ANGLE - CENTROID_X + 1);
  }
  if (results->flags & CM_METRIC_SHAPE) {
    CmShape s = shape_of(object->count, &object->sums[CM_SUM_X]);
    const double values[] = {s.centroid_x, s.centroid_y, 4 * s.sigma_major, 4 * s.sigma_minor,
                             s.angle};
    fill_doubles(&columns[CENTER_X], row, values, SHAPE_ANGLE - CENTER_X + 1);
  }
}

/* Those of the fields from `first` up to `end` that are in the table. */
static void leave_out(const CmColumn *columns, int64_t row, CmType type, int first, int end) {
  for (int i = first; i < end; i++) {
    if (columns[i].validity && cm_column_type(fields[i].type, type) == CM_COLUMN_FLOAT64)
      cm_column_set_double(&columns[i], row, NAN);
    else if (columns[i].validity)
      cm_column_set_int(&columns[i], row, 0, false);
  }
}

static void fill(void *source, const CmColumn *columns, int64_t first, int64_t end) {
  const CmObjectsResults *results = source;
  const CmObjectsJob *job = results->job;
  int64_t summaries = (results->flags & CM_RECORDS_SUMMARY) != 0;
  for (int64_t row = first; row < end; row++) {
    if (row >= summaries) {
      leave_out(columns, row, job->view.type, OBJECTS, OBJECT);
      fill_object(results, columns, row, row - summaries);
      continue;
    }
    columns[OBJECTS].values[row].i = job->summary.objects;
    columns[FOREGROUND].values[row].i = job->summary.foreground;
    cm_column_set_double(&columns[THRESHOLD], row, job->summary.level + 0.0);
    leave_out(columns, row, job->view.type, OBJECT, N_FIELDS);
  }
}

int64_t cm_objects_find_overflow(const CmObjectsJob *job) {
  bool possible =
      job->weighs && cm_type_is_exact(job->view.type) && job->summary.foreground > INT32_MAX;
  for (int64_t i = 0; possible && i < job->summary.objects; i++) {
    if (job->objects[i].sums[CM_W] != (int64_t)job->objects[i].sums[CM_W])
      return i;
  }
  return -1;
}

void cm_objects_rows(CmObjectsResults *results, CmRows *rows) {
  rows->count = ((results->flags & CM_RECORDS_SUMMARY) != 0) +
                (results->flags & CM_RECORDS_OBJECTS ? results->job->summary.objects : 0);
  rows->fill = fill;
  rows->source = results;
}

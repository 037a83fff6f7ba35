/* A run of the frame is widened once, and multiplied with that part of each image. */
#include <string.h>

#include "cpu/operations.h"
#include "cpu/row.h"
#include "cpu/walk.h"

/* Each has a sum of its own for each image. */
enum { PIECE_CELLS = 32 * CM_ROW_RUN };

typedef struct {
  const CmWeightedSumsJob *job;
  const CmSource *source;
  double *partials; /* pieces by images */
} Products;

static void read_cells(const CmSource *source, int64_t first, int length, double *values) {
  int64_t width = source->view->width;
  for (int done = 0; done < length;) {
    int64_t at = first + done;
    CmArea area = {at % width, at / width, cm_min(width - at % width, length - done), 1};
    if (area.width == width)
      area.height = (length - done) / width;
    cm_source_read_doubles(source, area, 0, values + done);
    done += (int)(area.width * area.height);
  }
}

static double dot(const double *a, const double *b, int length) {
  enum { LANES = 8 };
  double lanes[LANES] = {0}, sum = 0;
  int i = 0;
  for (; i + LANES <= length; i += LANES) {
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++)
      lanes[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < length; i++)
    sum += a[i] * b[i];
  for (int lane = 0; lane < LANES; lane++)
    sum += lanes[lane];
  return sum;
}

static void multiply_piece(void *data, int64_t piece, int thread) {
  const Products *products = data;
  const CmView *weights = &products->job->weights, *view = &products->job->view;
  const CmRoutines *routines = products->source->routines;
  double values[CM_ROW_RUN] = {0}, room[CM_ROW_RUN],
         *sums = products->partials + piece * weights->height;
  memset(sums, 0, (size_t)weights->height * sizeof *sums);
  int64_t end = cm_min((piece + 1) * PIECE_CELLS, view->width * view->height);
  for (int64_t first = piece * PIECE_CELLS; first < end; first += CM_ROW_RUN) {
    int length = (int)cm_min(CM_ROW_RUN, end - first);
    read_cells(products->source, first, length, values);
    for (int64_t image = 0; image < weights->height; image++)
      sums[image] +=
          dot(cm_row_doubles(routines, weights, first, image, length, room), values, length);
  }
}

bool cm_cpu_weighted_sums(const CmExecutor *executor, CmWeightedSumsJob *job) {
  const CmRegionStore *store = job->regions->store;
  CmRange range = cm_range_new(job->view.type, job->valid_min, job->valid_max);
  CmRegionSet frame = {.store = store, .regions = &store->kept};
  CmSource source = cm_source_new(executor->routines, &job->view, &range, &frame, 0);
  int64_t images = job->weights.height, pieces = cm_divide_up(job->weights.width, PIECE_CELLS);
  double *partials =
      cm_scratch(executor, CM_SCRATCH_PARTS, (size_t)(pieces * images) * sizeof *partials);
  if (!partials)
    return false;
  cm_parallel_for(executor, images * job->weights.stride, pieces, multiply_piece,
                  &(Products){job, &source, partials});
  memset(job->sums, 0, (size_t)images * sizeof *job->sums);
  for (int64_t i = 0; i < pieces * images; i++)
    job->sums[i % images] += partials[i];
  return true;
}

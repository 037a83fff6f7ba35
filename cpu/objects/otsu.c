#include "cpu/objects/otsu.h"

#include <string.h>

#include "caps/ops/otsu.h"
#include "cpu/keys.h"

/* With more bins, a histogram for each thread would cost more than the threads gain. */
enum { MOST_SHARED_BINS = 1 << 16 };

typedef struct {
  CmValue min, max;
  bool any;
} Extremes;

typedef struct {
  const CmRoutines *routines;
  const CmObjectsJob *job;
  CmBands bands;
  CmRange valid;
  Extremes *extremes; /* of each band */
  CmOtsuBins bins;
  uint32_t *counts; /* NULL in the pass for the extremes; else `pitch` for each thread */
  int64_t pitch;
} Survey;

typedef struct {
  CmPartRoom read;
  uint64_t cells[CM_ROW_RUN];
  uint8_t unmasked[CM_ROW_RUN], keep[CM_ROW_RUN];
} Room;

static CmRun read_valid(const Survey *survey, int64_t x, int64_t y, Room *room) {
  const CmObjectsJob *job = survey->job;
  CmType type = cm_part_type(&job->view);
  int length = (int)cm_min(CM_ROW_RUN, job->view.width - x);
  CmRun run = {.cells = cm_part_read(survey->routines, &job->view, x, y, length, &room->read),
               .length = length,
               .count = length};
  if (job->mask.data) {
    uint16_t words[CM_ROW_RUN / 16] = {0};
    memcpy(words, cm_row_address(&job->mask, x / 8, y), (size_t)cm_divide_up(length, 8));
    for (int i = 0; i < CM_ROW_RUN / 16; i++)
      words[i] = (uint16_t)~words[i];
    survey->routines->spread_bits(words, (int)cm_divide_up(length, 16), room->unmasked);
    run.keep = room->unmasked;
  } else {
    survey->routines->types[type].extremes(&run);
    if (cm_range_holds(type, &survey->valid, run.min) &&
        cm_range_holds(type, &survey->valid, run.max))
      return run;
  }
  survey->routines->types[type].filter(&run, &survey->valid, room->cells, room->keep);
  return run;
}

static void widen(CmType type, Extremes *extremes, Extremes other) {
  if (other.any && (!extremes->any || cm_value_less(type, other.min, extremes->min)))
    extremes->min = other.min;
  if (other.any && (!extremes->any || cm_value_less(type, extremes->max, other.max)))
    extremes->max = other.max;
  extremes->any |= other.any;
}

static void count_run(const Survey *survey, const CmRun *run, uint32_t *restrict counts) {
  CmType type = cm_part_type(&survey->job->view);
  const CmTypeRoutines *typed = &survey->routines->types[type];
  if (cm_type_is_float(type)) {
    double values[CM_ROW_RUN];
    typed->to_doubles(run->cells, run->length, values);
    survey->routines->count_bins(values, run->keep, run->length, &survey->bins.edges, counts);
    return;
  }
  uint64_t keys[CM_ROW_RUN + 1], base = cm_key_of(type, survey->bins.min);
  typed->keys(run, keys);
  for (int i = 0, count = run->count, shift = survey->bins.shift; i < count; i++)
    counts[(keys[i] - base) >> shift]++;
}

static void survey_band(void *data, int64_t band, int thread) {
  const Survey *survey = data;
  const CmView *view = &survey->job->view;
  Room room;
  Extremes extremes = {0};
  for (int64_t y = band * survey->bands.rows; y < cm_band_end(&survey->bands, view, band); y++) {
    for (int64_t x = 0; x < view->width; x += CM_ROW_RUN) {
      CmRun run = read_valid(survey, x, y, &room);
      widen(view->type, &extremes, (Extremes){run.min, run.max, run.count > 0});
      if (survey->counts && run.count > 0)
        count_run(survey, &run, survey->counts + thread * survey->pitch);
    }
  }
  survey->extremes[band] = extremes;
}

/* Leaves the histogram in the first thread's counts. */
static bool count_bins(const CmExecutor *executor, Survey *survey) {
  int threads = survey->bins.count > MOST_SHARED_BINS ? 1 : executor->threads;
  survey->pitch = survey->bins.count + CM_CACHE_LINE;
  size_t size = (size_t)(threads * survey->pitch) * sizeof *survey->counts;
  survey->counts = cm_scratch(executor, CM_SCRATCH_COUNTS, size);
  if (!survey->counts)
    return false;
  memset(survey->counts, 0, size);
  cm_parallel_for(executor, threads > 1 ? cm_frame_bytes(&survey->job->view) : 0,
                  survey->bands.count, survey_band, survey);
  for (int thread = 1; thread < threads; thread++) {
    for (int32_t bin = 0; bin < survey->bins.count; bin++)
      survey->counts[bin] += survey->counts[thread * survey->pitch + bin];
  }
  return true;
}

static void add_bin(CmOtsuClass *cells, const uint32_t *counts, int32_t bin) {
  cells->count += counts[bin];
  cells->sum += (uint64_t)counts[bin] * (uint64_t)bin;
}

static int32_t best_cut(const uint32_t *counts, int32_t n_bins) {
  CmOtsuClass all = {0}, lower = {0};
  for (int32_t bin = 0; bin < n_bins; bin++)
    add_bin(&all, counts, bin);
  int32_t best = 0;
  double best_score = 0;
  for (int32_t bin = 0; bin < n_bins; bin++) {
    add_bin(&lower, counts, bin);
    double score = counts[bin] ? cm_otsu_score(lower, all) : 0;
    if (score > best_score) {
      best_score = score;
      best = bin;
    }
  }
  return best;
}

bool cm_otsu_find(const CmExecutor *executor, CmObjectsJob *job, CmBands bands, CmRange *range) {
  CmType type = job->view.type;
  Survey survey = {.routines = executor->routines, .job = job, .bands = bands, .valid = *range};
  survey.extremes = cm_scratch(executor, CM_SCRATCH_KEYS, (size_t)bands.count * sizeof(Extremes));
  if (!survey.extremes)
    return false;
  cm_parallel_for(executor, cm_frame_bytes(&job->view), bands.count, survey_band, &survey);
  Extremes all = {0};
  for (int64_t band = 0; band < bands.count; band++)
    widen(type, &all, survey.extremes[band]);
  job->summary.level = NAN;
  if (!all.any)
    return true;
  survey.bins = cm_otsu_bins(type, all.min, all.max);
  if (!count_bins(executor, &survey))
    return false;
  CmValue level = cm_otsu_level(&survey.bins, best_cut(survey.counts, survey.bins.count));
  job->summary.level = cm_value_to_double(type, level);
  *range = cm_otsu_foreground(&survey.bins, level, job->dark);
  return true;
}

#include "caps/ops/temporal.h"

#include <float.h>
#include <math.h>

/* So many 16-bit cells add up in an int32. */
enum { NARROW_FRAMES = 1 << 15 };

static bool is_extreme(CmTemporalOperation operation) {
  return operation == CM_TEMPORAL_MIN || operation == CM_TEMPORAL_MAX;
}

static bool needs_squares(CmTemporalOperation operation) {
  return operation == CM_TEMPORAL_VARIANCE || operation == CM_TEMPORAL_STDDEV;
}

CmType cm_temporal_result_type(CmTemporalOperation operation, CmType input) {
  if (is_extreme(operation))
    return input;
  if (operation == CM_TEMPORAL_SUM && !cm_type_is_float(input))
    return CM_INT64;
  return cm_type_size(input) <= 2 || input == CM_FLOAT32 ? CM_FLOAT32 : CM_FLOAT64;
}

static CmTemporalMethod method_of(const CmTemporalJob *job) {
  if (cm_temporal_compares(job->operation))
    return job->operation == CM_TEMPORAL_DIFFERENCE ? CM_BY_DIFFERENCE : CM_BY_BACKGROUND;
  if (is_extreme(job->operation))
    return CM_BY_KEYS;
  CmType widest = needs_squares(job->operation) ? CM_INT16 : CM_INT32;
  return job->from.type <= widest ? CM_BY_INTEGERS : CM_BY_MOMENTS;
}

static bool must_check(const CmTemporalJob *job) {
  return job->history.unchecked < job->history.frames || method_of(job) == CM_BY_MOMENTS ||
         (job->from.data && (job->mask.data || !job->valid.everything));
}

CmTemporalHistory cm_temporal_history_after(const CmTemporalJob *job) {
  CmTemporalHistory history = job->history;
  if (job->from.data) {
    history.frames++;
    history.unchecked += !must_check(job);
  }
  return history;
}

static int64_t pitch_of(const CmTemporalJob *job) {
  int64_t cells = job->from.width * job->from.height;
  return (cells + CM_TEMPORAL_TILE - 1) / CM_TEMPORAL_TILE * CM_TEMPORAL_TILE;
}

static int64_t slots_of(const CmTemporalJob *job) {
  return cm_temporal_compares(job->operation) ? job->operation == CM_TEMPORAL_DIFFERENCE
                                              : job->window;
}

/* Where each array of a state begins, in bytes for each cell. */
typedef struct {
  int64_t narrow_sums, wide_sums, square_sums, reals, keys, missing, ring, marks;
} Layout;

static Layout layout_of(const CmTemporalJob *job) {
  CmTemporalMethod method = method_of(job);
  bool squares = needs_squares(job->operation), sums = method == CM_BY_INTEGERS;
  int64_t size = cm_type_size(job->from.type);
  int64_t reals = method != CM_BY_MOMENTS ? method == CM_BY_BACKGROUND
                  : squares               ? CM_MOMENT_PARTS
                                          : CM_MOMENT_PIVOT;
  Layout at = {0};
  at.wide_sums = at.narrow_sums + (sums ? 4 : 0);
  at.square_sums = at.wide_sums + (sums ? 8 : 0);
  at.reals = at.square_sums + (sums && squares ? 8 : 0);
  at.keys = at.reals + 8 * reals;
  at.missing = at.keys + (method != CM_BY_KEYS ? 0 : job->window ? 2 * size : size);
  at.ring = at.missing + (cm_temporal_compares(job->operation) ? 0 : 4);
  at.marks = at.ring + slots_of(job) * size;
  return at;
}

double cm_temporal_state_size(const CmTemporalJob *job) {
  return (double)pitch_of(job) * ((double)layout_of(job).marks + (double)slots_of(job) / 8);
}

static CmKeyOrder order_of(const CmTemporalJob *job) {
  CmType type = job->from.type;
  uint64_t highest = UINT64_C(1) << (8 * cm_type_size(type) - 1);
  return (CmKeyOrder){.sign = cm_type_is_signed(type) ? highest : 0,
                      .negative = cm_type_is_float(type) ? highest - 1 : 0,
                      .reversal = job->operation == CM_TEMPORAL_MIN ? 2 * highest - 1 : 0};
}

static CmKeyBlocks blocks_of(const CmTemporalPlan *plan, char *keys) {
  int64_t now = plan->job.history.frames, window = plan->job.window;
  if (window <= 1)
    return (CmKeyBlocks){.latest = keys, .extends = now > 0 && window == 0};
  int64_t bytes = plan->pitch * cm_type_size(plan->job.from.type);
  int64_t length = window / 2, block = now / length, place = now % length;
  CmKeyBlocks blocks = {.latest = keys + block % 2 * bytes, .extends = place > 0};
  if (block > 0)
    blocks.middle = keys + (block - 1) % 2 * bytes;
  if (block > 0 && place > 0) {
    int64_t raised = block * length - 1 - place;
    blocks.raised = plan->ring + raised % window * bytes;
    blocks.raised_to = plan->ring + (raised + 1) % window * bytes;
  }
  int64_t oldest = now - window + 1;
  if (block > 1 && oldest / length == block - 2)
    blocks.oldest = plan->ring + oldest % window * bytes;
  return blocks;
}

static bool has_whole_results(const CmTemporalJob *job) {
  bool kept = job->operation == CM_TEMPORAL_SUM || job->operation == CM_TEMPORAL_DIFFERENCE ||
              is_extreme(job->operation);
  return kept && !cm_type_is_float(job->from.type) &&
         (job->to.type == CM_INT64 || job->to.type == CM_UINT64);
}

static int64_t in_window(const CmTemporalJob *job, int64_t frames) {
  return job->window && frames > job->window ? job->window : frames;
}

static void join_rows(CmView *view) {
  if (view->stride == view->width * view->step) {
    view->width *= view->height;
    view->height = 1;
  }
}

CmTemporalPlan cm_temporal_plan(const CmTemporalJob *job) {
  const CmTemporalHistory *history = &job->history;
  Layout at = layout_of(job);
  char *state = job->state;
  int64_t pitch = pitch_of(job), slots = slots_of(job);
  CmTemporalPlan plan = {.job = *job,
                         .width = job->from.width,
                         .method = method_of(job),
                         .squares = needs_squares(job->operation),
                         .whole = has_whole_results(job),
                         .cells = job->from.width * job->from.height,
                         .pitch = pitch,
                         .frames = in_window(job, cm_temporal_history_after(job).frames),
                         .least = cm_type_least(job->to.type).i,
                         .greatest = cm_type_greatest(job->to.type).u,
                         .order = order_of(job),
                         .checks = must_check(job),
                         .narrow_sums = (int32_t *)(state + at.narrow_sums * pitch),
                         .wide_sums = (int64_t *)(state + at.wide_sums * pitch),
                         .square_sums = (uint64_t *)(state + at.square_sums * pitch),
                         .reals = (double *)(state + at.reals * pitch)};
  if (!cm_temporal_compares(job->operation)) {
    plan.missing = (uint32_t *)(state + at.missing * pitch);
    plan.has_missing = history->unchecked < history->frames;
    plan.needs_counts = job->to.data || plan.method == CM_BY_MOMENTS;
  }
  if (slots > 0) {
    plan.ring = state + at.ring * pitch;
    plan.marks = (uint8_t *)state + at.marks * pitch;
    plan.slot = history->frames % slots;
    plan.leaves = history->frames >= slots;
    plan.leaves_marked = history->frames - slots >= history->unchecked;
  }
  plan.fit = job->operation == CM_TEMPORAL_SUM
                 ? (CmFit){(double)plan.least, (double)plan.greatest + 1}
                 : (CmFit){-DBL_MAX, INFINITY};
  bool always_wide = cm_type_size(job->from.type) > 2;
  plan.was_wide = always_wide || in_window(job, history->frames) > NARROW_FRAMES;
  plan.is_wide = always_wide || plan.frames > NARROW_FRAMES;
  if (plan.method == CM_BY_KEYS)
    plan.blocks = blocks_of(&plan, state + at.keys * pitch);
  join_rows(&plan.job.from);
  join_rows(&plan.job.to);
  return plan;
}

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmTemporalJob *job = data;
  spans[0] = cm_span_of_view(&job->from);
  spans[1] = cm_span_of_view(&job->to);
  spans[2] = cm_span_of_view(&job->mask);
  spans[3] = (CmSpan){job->state, (int64_t)cm_temporal_state_size(job), 0, 16};
}

const CmOperationInfo cm_temporal_operation = {
    .name = "temporal",
    .job_size = sizeof(CmTemporalJob),
    .device_spans = list_spans,
};

/* Each part has a tally of its own, which only its band's thread writes. */
#include "cpu/objects/tallies.h"

#include <string.h>

#include "caps/ops/weights.h"

#define SPECIALIZED static inline __attribute__((always_inline))

/* What a cell costs, in the sense of cm_parallel_for(). */
enum { CELL_BYTES = 32 };

typedef struct {
  const CmRoutines *routines;
  const CmObjectsJob *job;
  const CmComponents *components;
  CmObject *objects, *tails;
  uint32_t *owners; /* each tail's object */
  /* Types that are not exact are read again for their weights, once the extremes are known. */
  bool second_pass;
} Tallying;

/* At most CM_ROW_RUN cells of a stretch, which keeps an exact type's sums within 64 bits. */
typedef struct {
  const void *cells;
  int64_t x, y, length;
  uint32_t index; /* of the first */
} Piece;

/* Adds to the five moments from `sums` on, given a piece's sums of weight times 1, i and i². */
static void add_wide_moments(CmInt128 *sums, const Piece *piece, CmInt128 w, CmInt128 wi,
                             CmInt128 wii) {
  CmInt128 moments[CM_MOMENT_COUNT] = {[CM_W] = w, [CM_WX] = wi, [CM_WXX] = wii};
  cm_moments_move(moments, piece->x, piece->y);
  for (int i = CM_WX; i < CM_MOMENT_COUNT; i++)
    sums[i - CM_WX] += moments[i];
}

/* The same, but several times as fast where the products fit 64 bits, as they mostly do. */
SPECIALIZED void add_moments(CmInt128 *sums, const Piece *piece, int64_t w, int64_t wi,
                             int64_t wii) {
  const int64_t x = piece->x, y = piece->y;
  if ((uint64_t)(w | wi >> 10 | wii >> 20 | (x | y) << 13) >> 29 != 0) {
    add_wide_moments(sums, piece, w, wi, wii);
    return;
  }
  const int64_t wx = w * x + wi;
  sums[0] += (uint64_t)wx;
  sums[CM_WY - CM_WX] += (uint64_t)(w * y);
  sums[CM_WXX - CM_WX] += (uint64_t)((wx + wi) * x + wii);
  sums[CM_WYY - CM_WX] += (uint64_t)(w * y * y);
  sums[CM_WXY - CM_WX] += (uint64_t)(wx * y);
}

SPECIALIZED CmValue value_at(CmType type, const void *cells, int64_t i) {
  switch (type) {
  case CM_UINT8:
    return (CmValue){.i = ((const uint8_t *)cells)[i]};
  case CM_INT8:
    return (CmValue){.i = (int64_t)((const int8_t *)cells)[i]};
  case CM_UINT16:
    return (CmValue){.i = ((const uint16_t *)cells)[i]};
  case CM_INT16:
    return (CmValue){.i = ((const int16_t *)cells)[i]};
  case CM_UINT32:
    return (CmValue){.i = ((const uint32_t *)cells)[i]};
  case CM_INT32:
    return (CmValue){.i = ((const int32_t *)cells)[i]};
  case CM_FLOAT32:
    return (CmValue){.f = ((const float *)cells)[i]};
  default:
    return ((const CmValue *)cells)[i];
  }
}

SPECIALIZED uint32_t index_of(CmType type, const Piece *piece, CmValue value) {
  uint32_t i = 0;
  while (cm_value_less(type, value, value_at(type, piece->cells, i)) ||
         cm_value_less(type, value_at(type, piece->cells, i), value))
    i++;
  return piece->index + i;
}

/* Pieces come in row order, so only a new extreme is looked for. */
SPECIALIZED void add_values(CmType type, const Piece *piece, CmObject *object) {
  CmValue min = value_at(type, piece->cells, 0), max = min;
  /* Summed from the right, these weigh cell i by 1, i + 1 and (i + 1)(i + 2) / 2. */
  int64_t once = 0, twice = 0, thrice = 0;
  uint64_t narrow_squares = 0;
  CmInt128 wide_squares = 0;
  for (int64_t i = piece->length - 1; i >= 0; i--) {
    CmValue value = value_at(type, piece->cells, i);
    min = cm_value_less(type, value, min) ? value : min;
    max = cm_value_less(type, max, value) ? value : max;
    if (!cm_type_is_exact(type))
      continue;
    once += value.i;
    twice += once;
    thrice += twice;
    if (cm_type_size(type) <= 2)
      narrow_squares += value.u * value.u;
    else
      wide_squares += value.u * value.u;
  }
  if (object->count == 0 || cm_value_less(type, min, object->min)) {
    object->min = min;
    object->min_at = index_of(type, piece, min);
  }
  if (object->count == 0 || cm_value_less(type, object->max, max)) {
    object->max = max;
    object->max_at = index_of(type, piece, max);
  }
  if (cm_type_is_exact(type)) {
    object->sums[CM_W] += once;
    object->sums[CM_SUM_SQUARES] += wide_squares + narrow_squares;
    add_moments(object->sums + CM_WX, piece, once, twice - once, 2 * thrice - 3 * twice + once);
  }
}

SPECIALIZED void add_weights(CmType type, const CmView *view, const Piece *piece,
                             CmObject *object) {
  CmWeights weights = cm_weights_new(view, object->min, object->max);
  weights.type = type;
  CmInt128 once = 0, twice = 0, thrice = 0, squares = 0;
  int64_t deviations = 0;
  for (int64_t i = piece->length - 1; i >= 0; i--) {
    CmInt128 weight = cm_weight_of(&weights, value_at(type, piece->cells, i));
    int64_t deviation = cm_deviation_of(&weights, weight);
    once += weight;
    twice += once;
    thrice += twice;
    deviations += deviation;
    squares += (CmInt128)deviation * deviation;
  }
  object->sums[CM_W] += once;
  object->sums[CM_SUM_DEVIATIONS] += deviations;
  object->sums[CM_SUM_SQUARES] += squares;
  add_wide_moments(object->sums + CM_WX, piece, once, twice - once, 2 * thrice - 3 * twice + once);
}

SPECIALIZED void add_places(const Piece *piece, CmObject *object) {
  const uint32_t n = (uint32_t)piece->length;
  if (object->count == 0) {
    object->left = (int32_t)piece->x;
    object->top = (int32_t)piece->y;
  }
  object->left = (int32_t)cm_min(object->left, piece->x);
  object->right = (int32_t)cm_max(object->right, piece->x + n - 1);
  object->bottom = (int32_t)piece->y;
  object->count += n;
  add_moments(object->sums + CM_SUM_X, piece, n, n * (n - 1) / 2, n * (n - 1) * (2 * n - 1) / 6);
}

/* For a stretch of a kept object. A part's tally begins at its first stretch. */
SPECIALIZED CmObject *tally_of(const Tallying *tallying, uint32_t index) {
  const CmStretch *stretches = tallying->components->stretches;
  uint32_t first = stretches[index].part;
  const CmStretch *part = &stretches[first];
  CmObject *tally = (part->head == first ? tallying->objects : tallying->tails) + part->slot;
  if (index == first && !tallying->second_pass) {
    memset(tally, 0, sizeof *tally);
    if (part->head != first)
      tallying->owners[part->slot] = stretches[part->head].slot;
  }
  return tally;
}

SPECIALIZED void tally_row(CmType type, const Tallying *tallying, int64_t y, CmPartRoom *room) {
  const CmView view = tallying->job->view;
  const CmComponents *components = tallying->components;
  for (uint32_t i = components->row_starts[y], end = components->row_starts[y + 1]; i < end; i++) {
    const CmStretch stretch = components->stretches[i];
    if (components->stretches[stretch.part].slot == CM_NO_SLOT)
      continue;
    CmObject *tally = tally_of(tallying, i);
    __builtin_prefetch((const void *)((uintptr_t)cm_row_address(&view, stretch.first, y) +
                                      2 * (uintptr_t)view.stride));
    for (int64_t x = stretch.first; x < stretch.end; x += CM_ROW_RUN) {
      Piece piece = {NULL, x, y, cm_min(CM_ROW_RUN, stretch.end - x),
                     (uint32_t)(y * view.width + x)};
      if (tallying->job->weighs) {
        piece.cells = cm_part_read(tallying->routines, &view, x, y, (int)piece.length, room);
        if (!cm_type_is_exact(type) && tallying->second_pass) {
          add_weights(type, &view, &piece, tally);
          continue;
        }
        add_values(type, &piece, tally);
      }
      add_places(&piece, tally);
    }
  }
}

static void tally_band(void *data, int64_t band, int thread) {
  const Tallying *tallying = data;
  const CmView *view = &tallying->job->view;
  const CmBands *bands = &tallying->components->bands;
  CmPartRoom room;
  for (int64_t y = band * bands->rows; y < cm_band_end(bands, view, band); y++) {
#define TALLY(type)                                                                                \
  if (cm_part_type(view) == (type))                                                                \
  tally_row(type, tallying, y, &room)
    TALLY(CM_UINT8);
    TALLY(CM_INT8);
    TALLY(CM_UINT16);
    TALLY(CM_INT16);
    TALLY(CM_UINT32);
    TALLY(CM_INT32);
    TALLY(CM_UINT64);
    TALLY(CM_INT64);
    TALLY(CM_FLOAT32);
    TALLY(CM_FLOAT64);
  }
}

/* Whether an extreme takes the place of another, given which of them is `before` in value. */
static bool supersedes(bool before, bool after, uint32_t at, uint32_t other_at) {
  return before || (!after && at < other_at);
}

/* All but the sums. */
static void merge_bounds(CmType type, const CmObject *tail, CmObject *object) {
  if (supersedes(cm_value_less(type, tail->min, object->min),
                 cm_value_less(type, object->min, tail->min), tail->min_at, object->min_at)) {
    object->min = tail->min;
    object->min_at = tail->min_at;
  }
  if (supersedes(cm_value_less(type, object->max, tail->max),
                 cm_value_less(type, tail->max, object->max), tail->max_at, object->max_at)) {
    object->max = tail->max;
    object->max_at = tail->max_at;
  }
  object->count += tail->count;
  object->left = (int32_t)cm_min(object->left, tail->left);
  object->right = (int32_t)cm_max(object->right, tail->right);
  object->bottom = (int32_t)cm_max(object->bottom, tail->bottom);
}

static void lay_out(Tallying *tallying, CmArena *arena) {
  int64_t tails = tallying->components->tails;
  tallying->objects = cm_arena_take(arena, tallying->job->summary.objects, sizeof(CmObject));
  tallying->tails = cm_arena_take(arena, tails, sizeof(CmObject));
  tallying->owners = cm_arena_take(arena, tails, sizeof(uint32_t));
}

bool cm_tallies_take(const CmExecutor *executor, CmObjectsJob *job,
                     const CmComponents *components) {
  Tallying tallying = {.routines = executor->routines, .job = job, .components = components};
  CmArena arena = {0};
  lay_out(&tallying, &arena);
  arena = (CmArena){cm_scratch(executor, CM_SCRATCH_RESULTS, arena.size), 0};
  if (!arena.block)
    return false;
  lay_out(&tallying, &arena);
  CmObject *objects = tallying.objects, *tails = tallying.tails;
  job->objects = objects;

  int64_t bytes = job->summary.foreground * CELL_BYTES;
  cm_parallel_for(executor, bytes, components->bands.count, tally_band, &tallying);
  for (int64_t i = 0; i < components->tails; i++)
    merge_bounds(job->view.type, &tails[i], &objects[tallying.owners[i]]);
  if (job->weighs && !cm_type_is_exact(job->view.type)) {
    for (int64_t i = 0; i < components->tails; i++) {
      tails[i].min = objects[tallying.owners[i]].min;
      tails[i].max = objects[tallying.owners[i]].max;
    }
    tallying.second_pass = true;
    cm_parallel_for(executor, bytes, components->bands.count, tally_band, &tallying);
  }
  for (int64_t i = 0; i < components->tails; i++) {
    for (int sum = 0; sum < CM_SUM_COUNT; sum++)
      objects[tallying.owners[i]].sums[sum] += tails[i].sums[sum];
  }
  return true;
}

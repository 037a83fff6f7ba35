/* One level's table. The build compiles this file for each level, and names it in CM_ROUTINES. */
#include "cpu/keys.h"
#include "cpu/routines/bins.h"
#include "cpu/routines/bits.h"
#include "cpu/routines/box.h"
#include "cpu/routines/box_weights.h"
#include "cpu/routines/cells.h"
#include "cpu/routines/filters.h"
#include "cpu/routines/floats.h"
#include "cpu/routines/marks.h"
#include "cpu/routines/narrow.h"
#include "cpu/routines/pairs.h"
#include "cpu/routines/planes.h"
#include "cpu/routines/steps.h"
#include "cpu/routines/temporal.h"

#define TYPED(name) name##_uint8
#define TYPE CM_UINT8
#define Cell uint8_t
#define Rank uint8_t
#define Column uint16_t
#define Sum int32_t
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_int8
#define TYPE CM_INT8
#define Cell int8_t
#define Rank int8_t
#define Column int16_t
#define Sum int32_t
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_uint16
#define TYPE CM_UINT16
#define Cell uint16_t
#define Rank uint16_t
#define Column int32_t
#define Sum int32_t
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_int16
#define TYPE CM_INT16
#define Cell int16_t
#define Rank int16_t
#define Column int32_t
#define Sum int32_t
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_uint32
#define TYPE CM_UINT32
#define Cell uint32_t
#define Rank uint32_t
#define Column int64_t
#define Sum int64_t
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_int32
#define TYPE CM_INT32
#define Cell int32_t
#define Rank int32_t
#define Column int64_t
#define Sum int64_t
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_uint64
#define TYPE CM_UINT64
#define Cell uint64_t
#define Rank uint64_t
#define Column double
#define Sum double
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_int64
#define TYPE CM_INT64
#define Cell int64_t
#define Rank int64_t
#define Column double
#define Sum double
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_float32
#define TYPE CM_FLOAT32
#define Cell float
#define Rank int32_t
#define Column double
#define Sum double
#include "cpu/routines/typed/all.h"

#define TYPED(name) name##_float64
#define TYPE CM_FLOAT64
#define Cell double
#define Rank int64_t
#define Column double
#define Sum double
#include "cpu/routines/typed/all.h"

#define ROUTINES_OF(type)                                                                          \
  {                                                                                                \
    .extremes = extremes_##type, .filter = filter_##type, .find = find_##type,                     \
    .sums = sums_##type, .sweep = sweep_##type, .profile = profile_##type,                         \
    .add_columns = add_columns_##type, .column_size = column_size_##type,                          \
    .moments = moments_##type, .keys = keys_##type, .tally = tally_##type,                         \
    .to_doubles = to_doubles_##type, .from_doubles = from_doubles_##type                           \
  }

const CmRoutines CM_ROUTINES = {
    .types = {[CM_UINT8] = ROUTINES_OF(uint8),
              [CM_INT8] = ROUTINES_OF(int8),
              [CM_UINT16] = ROUTINES_OF(uint16),
              [CM_INT16] = ROUTINES_OF(int16),
              [CM_UINT32] = ROUTINES_OF(uint32),
              [CM_INT32] = ROUTINES_OF(int32),
              [CM_UINT64] = ROUTINES_OF(uint64),
              [CM_INT64] = ROUTINES_OF(int64),
              [CM_FLOAT16] = {.to_doubles = to_doubles_float16,
                              .from_doubles = from_doubles_float16},
              [CM_FLOAT32] = ROUTINES_OF(float32),
              [CM_FLOAT64] = ROUTINES_OF(float64)},
    .box_stats = box_stats,
    .box_weights = box_weights,
    .gather = gather,
    .halves_to_floats = halves_to_floats,
    .spread_bits = spread_bits,
    .count_bins = count_bins,
    .mark_range = mark_range,
    .mark_strong = mark_strong,
    .subtract = subtract,
    .multiply = multiply,
    .scale_offset = scale_offset,
    .clamp = clamp,
    .all_finite = all_finite,
    .modulo = modulo,
    .quantize = quantize,
    .filters = &filter_routines,
    .combine = combine,
    .distances = distances,
    .gaps = gaps,
    .float_pairs = float_pairs,
    .transpose = transpose,
    .reverse = reverse,
    .unshuffle = unshuffle,
    .unpack = unpack,
    .stream = stream,
    .end_streaming = end_streaming,
};

#include "cpu/ecdf.h"

#include "cpu/order.h"

enum { MOST_FLIGHTS = 64, FLIGHT_ENTRIES = 4096, ENTRY_COST = 32 };

typedef struct {
  int64_t steps, seen;
} Height;

/* The entries are the counts of the keys from `base` on, or else sorted keys. They are cut into
 * flights, and once each flight's rise is known the threads can write them side by side. */
typedef struct {
  const int64_t *counts;
  const uint64_t *keys;
  uint64_t base;
  int64_t entries, flights;
  CmType type; /* of the keys; float64 where they are places as they are */
  CmEcdf ecdf;
  Height feet[MOST_FLIGHTS + 1];
} Building;

static uint64_t place_of(CmType type, uint64_t key) {
  if (type == CM_FLOAT64)
    return key;
  return cm_key_of(CM_FLOAT64, (CmValue){.f = cm_value_to_double(type, cm_key_value(type, key))});
}

static int64_t first_entry(const Building *building, int64_t flight) {
  return flight * building->entries / building->flights;
}

static bool begins_step(const uint64_t *keys, int64_t i, CmType type) {
  if (type == CM_UINT64 || type == CM_INT64) /* several may round to one double */
    return i == 0 || place_of(type, keys[i]) != place_of(type, keys[i - 1]);
  return i == 0 || keys[i] != keys[i - 1];
}

static void measure_flight(void *data, int64_t flight, int thread) {
  Building *building = data;
  const int64_t first = first_entry(building, flight), end = first_entry(building, flight + 1);
  Height rise = {0, building->keys ? end - first : 0};
  for (int64_t i = first; building->keys && i < end; i++)
    rise.steps += begins_step(building->keys, i, building->type);
  for (int64_t i = first; building->counts && i < end; i++) {
    rise.steps += building->counts[i] != 0;
    rise.seen += building->counts[i];
  }
  building->feet[flight + 1] = rise;
}

/* Every entry is written, and the next overwrites one that is no step, which spares a branch. That
 * stops short of `top`, where the next flight begins. */
static inline __attribute__((always_inline)) Height climb(const Building *building, int64_t flight,
                                                          int64_t top, bool counted, CmType type) {
  const CmEcdf ecdf = building->ecdf;
  const uint64_t *keys = building->keys, base = building->base;
  const int64_t *counts = building->counts, end = first_entry(building, flight + 1);
  Height at = building->feet[flight];
  for (int64_t i = first_entry(building, flight); i < end && at.steps < top; i++) {
    int64_t values = counted ? counts[i] : 1;
    bool step = counted ? values != 0 : begins_step(keys, i, type);
    ecdf.places[at.steps] = place_of(type, counted ? base + (uint64_t)i : keys[i]);
    ecdf.seen[at.steps] = (uint32_t)at.seen;
    at = (Height){at.steps + step, at.seen + values};
  }
  return at;
}

/* The common kinds have loops of their own. */
static void write_flight(void *data, int64_t flight, int thread) {
  Building *building = data;
  bool last = flight + 1 == building->flights, counted = building->counts != NULL;
  int64_t top = last ? INT64_MAX : building->feet[flight + 1].steps;
  Height reached;
  if (building->type == CM_FLOAT64 && counted)
    reached = climb(building, flight, top, true, CM_FLOAT64);
  else if (building->type == CM_FLOAT64)
    reached = climb(building, flight, top, false, CM_FLOAT64);
  else if (building->type == CM_FLOAT32 && !counted)
    reached = climb(building, flight, top, false, CM_FLOAT32);
  else
    reached = climb(building, flight, top, counted, building->type);
  if (last)
    building->feet[flight + 1] = reached;
}

static int64_t write_steps(const CmExecutor *executor, Building *building) {
  int64_t bytes = building->entries * ENTRY_COST;
  int64_t most =
      cm_min(cm_min(executor->threads, MOST_FLIGHTS), building->entries / FLIGHT_ENTRIES);
  building->flights = cm_max(most, 1);
  Height *feet = building->feet;
  cm_parallel_for(executor, bytes, building->flights - 1, measure_flight, building);
  for (int64_t flight = 1; flight < building->flights; flight++) {
    feet[flight].steps += feet[flight - 1].steps;
    feet[flight].seen += feet[flight - 1].seen;
  }
  cm_parallel_for(executor, bytes, building->flights, write_flight, building);
  Height top = feet[building->flights];
  building->ecdf.places[top.steps] = UINT64_MAX;
  building->ecdf.seen[top.steps] = (uint32_t)top.seen;
  return top.steps;
}

CmEcdf cm_ecdf_take(CmArena *arena, const CmRegion *region, CmType type) {
  int size = cm_type_size(type);
  int64_t most = cm_min(region->n_cells, size <= 2 ? INT64_C(1) << (8 * size) : INT64_MAX);
  CmEcdf ecdf = {0};
  ecdf.places = cm_arena_take(arena, most + 1, sizeof(uint64_t));
  ecdf.seen = cm_arena_take(arena, most + 1, sizeof(uint32_t));
  return ecdf;
}

bool cm_ecdf_build(const CmExecutor *executor, const CmSource *source, bool whole, CmEcdf *ecdf) {
  Building building = {.type = whole ? CM_FLOAT64 : source->type, .ecdf = *ecdf};
  CmBuckets buckets = cm_buckets_of_range(source);
  if (buckets.shift == 0 && cm_buckets_pay(&buckets, source)) {
    building.counts = cm_count_buckets(executor, source, &buckets);
    building.base = buckets.base;
    building.entries = buckets.count;
  } else {
    building.keys = cm_sorted_keys(executor, source, NULL, &building.entries);
  }
  if (!building.counts && !building.keys)
    return false;
  ecdf->steps = write_steps(executor, &building);
  return true;
}

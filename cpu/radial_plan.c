#include "cpu/radial_plan.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/routines.h"

enum { LONGEST_LIST = CM_RADIAL_MOST_STRANDS * CM_RADIAL_STRAND };

/* Items of one size, which are counted by 32 bits. */
typedef struct {
  void *data;
  int64_t count, capacity;
  size_t size;
} Pile;

typedef struct {
  Pile lists, cells, shares;
} Piles;

/* One thread's, for one tile at a time. */
typedef struct {
  CmRadialShares unsorted;
  uint32_t *places; /* for each bin: its count of shares, then where the next one goes; else 0 */
  Pile bins;        /* those that the tile touches */
  Piles sorted;
} Sorter;

typedef struct {
  const CmRadialRequest *request;
  CmRadialBins bins;
  CmRadialTile *tiles;
  Sorter *sorters;

  /* Tiles add theirs as they are done, in an order on which no result depends. */
  pthread_mutex_t lock;
  Piles all;
  bool failed;
} Planner;

static const Piles no_piles = {.lists.size = sizeof(CmRadialList),
                               .cells.size = CM_RADIAL_STRAND * sizeof(uint16_t),
                               .shares.size = CM_RADIAL_STRAND * sizeof(uint32_t)};

/* Returns the first of the new items, or NULL. There is always room for a spare one after them. */
static void *extend(Pile *pile, int64_t more) {
  int64_t count = pile->count + more;
  if (count >= pile->capacity) {
    int64_t capacity = cm_min(count + count / 4 + 16, INT32_MAX);
    void *data = count < capacity ? realloc(pile->data, (size_t)capacity * pile->size) : NULL;
    if (!data)
      return NULL;
    pile->data = data;
    pile->capacity = capacity;
  }
  pile->count = count;
  return (char *)pile->data + (size_t)(count - more) * pile->size;
}

static bool append(Pile *pile, const Pile *more) {
  void *end = extend(pile, more->count);
  if (end && more->count > 0)
    memcpy(end, more->data, (size_t)more->count * more->size);
  return end != NULL;
}

static void clear_piles(Piles *piles) {
  free(piles->lists.data);
  free(piles->cells.data);
  free(piles->shares.data);
}

static bool count_shares(Sorter *sorter) {
  sorter->bins.count = 0;
  uint32_t *bins = extend(&sorter->bins, sorter->unsorted.count);
  if (!bins)
    return false;
  int64_t count = 0;
  for (int64_t i = 0; i < sorter->unsorted.count; i++) {
    bins[count] = sorter->unsorted.items[i].bin;
    count += sorter->places[bins[count]]++ == 0;
  }
  sorter->bins.count = count;
  return true;
}

/* Gives each bin its lists, and turns its count into its place. Returns the strands, or -1. */
static int64_t lay_out_lists(Sorter *sorter) {
  uint32_t strands = 0;
  sorter->sorted.lists.count = 0;
  for (int64_t i = 0; i < sorter->bins.count; i++) {
    uint32_t bin = ((const uint32_t *)sorter->bins.data)[i];
    int64_t count = sorter->places[bin];
    sorter->places[bin] = strands * CM_RADIAL_STRAND;
    for (; count > 0; count -= LONGEST_LIST) {
      CmRadialList *list = extend(&sorter->sorted.lists, 1);
      if (!list)
        return -1;
      uint32_t length = (uint32_t)cm_divide_up(cm_min(count, LONGEST_LIST), CM_RADIAL_STRAND);
      *list = (CmRadialList){.first_strand = strands, .n_strands = length, .bin = bin};
      strands += length;
    }
  }
  return strands;
}

static bool sort_shares(Sorter *sorter) {
  Piles *sorted = &sorter->sorted;
  int64_t strands = count_shares(sorter) ? lay_out_lists(sorter) : -1;
  sorted->cells.count = sorted->shares.count = 0;
  uint16_t *cells = strands < 0 ? NULL : extend(&sorted->cells, strands);
  uint32_t *shares = cells ? extend(&sorted->shares, strands) : NULL;
  if (!shares)
    return false;
  for (int64_t i = 0; i < strands * CM_RADIAL_STRAND; i++)
    cells[i] = CM_RADIAL_PADDING;
  memset(shares, 0, (size_t)strands * sorted->shares.size);
  for (int64_t i = 0; i < sorter->unsorted.count; i++) {
    const CmRadialShare *share = &sorter->unsorted.items[i];
    uint32_t place = sorter->places[share->bin]++;
    cells[place] = share->cell;
    shares[place] = share->share;
  }
  for (int64_t i = 0; i < sorter->bins.count; i++)
    sorter->places[((const uint32_t *)sorter->bins.data)[i]] = 0;
  return true;
}

static void weigh_lists(const CmRadialRequest *request, int64_t x, int64_t y, Piles *sorted) {
  double corrections[CM_RADIAL_LOADED];
  corrections[CM_RADIAL_PADDING] = 0;
  for (int64_t row = 0; row < cm_min(CM_RADIAL_TILE, request->height - y); row++) {
    for (int64_t column = 0; column < cm_min(CM_RADIAL_TILE, request->width - x); column++)
      corrections[row * CM_RADIAL_PITCH + column] =
          cm_geometry_correction(&request->geometry, (double)(x + column), (double)(y + row));
  }
  const uint16_t *cells = sorted->cells.data;
  const uint32_t *shares = sorted->shares.data;
  for (int64_t i = 0; i < sorted->lists.count; i++) {
    CmRadialList *list = (CmRadialList *)sorted->lists.data + i;
    double count = 0, norm = 0;
    for (uint32_t left = list->n_strands * CM_RADIAL_STRAND; left > 0; left--) {
      count += *shares;
      norm += *shares++ * corrections[*cells++];
    }
    list->count = count / CM_RADIAL_WHOLE;
    list->norm = norm / CM_RADIAL_WHOLE;
  }
}

static void plan_tile(void *data, int64_t index, int thread) {
  Planner *planner = data;
  Sorter *sorter = &planner->sorters[thread];
  Piles *own = &sorter->sorted, *all = &planner->all;
  if (__atomic_load_n(&planner->failed, __ATOMIC_RELAXED))
    return;
  int64_t across = cm_radial_tiles_along(planner->request->width);
  int64_t x = index % across * CM_RADIAL_TILE, y = index / across * CM_RADIAL_TILE;
  if (!sorter->places) {
    *sorter = (Sorter){.bins.size = sizeof(uint32_t), .sorted = no_piles};
    sorter->places = calloc((size_t)cm_radial_all_bins(&planner->bins), sizeof(uint32_t));
  }
  bool done = sorter->places &&
              cm_radial_share_out(planner->request, &planner->bins, x, y, &sorter->unsorted) &&
              sort_shares(sorter);
  if (done)
    weigh_lists(planner->request, x, y, own);

  pthread_mutex_lock(&planner->lock);
  planner->tiles[index] = (CmRadialTile){(uint32_t)all->lists.count, (uint32_t)own->lists.count,
                                         (uint32_t)all->cells.count, (uint32_t)own->cells.count};
  if (!done || !append(&all->lists, &own->lists) || !append(&all->cells, &own->cells) ||
      (planner->bins.split && !append(&all->shares, &own->shares)))
    __atomic_store_n(&planner->failed, true, __ATOMIC_RELAXED);
  pthread_mutex_unlock(&planner->lock);
}

/* `first_slots` comes zeroed. Counting down from each bin's end leaves its first there. */
static void assign_slots(const Planner *planner, int64_t n_tiles, uint32_t *first_slots) {
  CmRadialList *lists = planner->all.lists.data;
  for (int64_t i = 0; i < planner->all.lists.count; i++)
    first_slots[lists[i].bin]++;
  for (int64_t bin = 0; bin < cm_radial_all_bins(&planner->bins); bin++)
    first_slots[bin + 1] += first_slots[bin];
  for (int64_t index = n_tiles - 1; index >= 0; index--) {
    const CmRadialTile *tile = &planner->tiles[index];
    for (uint32_t i = tile->first_list + tile->n_lists; i-- > tile->first_list;)
      lists[i].slot = --first_slots[lists[i].bin];
  }
}

static CmView array_of(void *data, size_t size, int64_t count) {
  return data ? cm_view_packed(data, CM_UINT8, (int64_t)size, count) : (CmView){0};
}

static CmView array_with_spare(const Pile *pile) {
  if (pile->data)
    memset((char *)pile->data + (size_t)pile->count * pile->size, 0, pile->size);
  return array_of(pile->data, pile->size, pile->count + 1);
}

bool cm_radial_plan_make(const CmRadialRequest *request, CmWorkers *workers, CmRadialPlan *plan,
                         CmStatus *status) {
  Planner planner = {.request = request, .lock = PTHREAD_MUTEX_INITIALIZER, .all = no_piles};
  *plan = (CmRadialPlan){0};
  if (!cm_radial_settle_bins(request, &planner.bins, status))
    return false;
  int64_t n_tiles = cm_radial_tiles_along(request->width) * cm_radial_tiles_along(request->height);
  int64_t n_bins = cm_radial_all_bins(&planner.bins);
  int threads = cm_workers_count(workers);
  uint32_t *first_slots = calloc((size_t)n_bins + 1, sizeof *first_slots);
  planner.tiles = calloc((size_t)n_tiles, sizeof *planner.tiles);
  planner.sorters = calloc((size_t)threads, sizeof *planner.sorters);
  planner.failed = !first_slots || !planner.tiles || !planner.sorters;
  if (!planner.failed)
    cm_workers_run(workers, n_tiles, plan_tile, &planner);
  if (!planner.failed)
    assign_slots(&planner, n_tiles, first_slots);

  for (int thread = 0; planner.sorters && thread < threads; thread++) {
    Sorter *sorter = &planner.sorters[thread];
    free(sorter->unsorted.items);
    free(sorter->places);
    free(sorter->bins.data);
    clear_piles(&sorter->sorted);
  }
  free(planner.sorters);
  *plan =
      (CmRadialPlan){request->geometry,
                     planner.bins,
                     {[CM_RADIAL_TILES] = array_of(planner.tiles, sizeof *planner.tiles, n_tiles),
                      [CM_RADIAL_LISTS] = array_with_spare(&planner.all.lists),
                      [CM_RADIAL_SLOTS] = array_of(first_slots, sizeof *first_slots, n_bins + 1),
                      [CM_RADIAL_CELLS] = array_with_spare(&planner.all.cells),
                      [CM_RADIAL_SHARES] = array_with_spare(&planner.all.shares)}};
  if (!planner.failed)
    return true;
  cm_radial_plan_clear(plan);
  return cm_fail(status, CM_ERROR_MEMORY, "out of host memory for the cells of each radial bin");
}

void cm_radial_plan_clear(CmRadialPlan *plan) {
  for (int i = 0; i < CM_RADIAL_ARRAYS; i++)
    free(plan->arrays[i].data);
  *plan = (CmRadialPlan){0};
}

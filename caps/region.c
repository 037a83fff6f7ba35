#include "caps/region.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "caps/grow.h"

/* A region with more words of bitmap than this for each cell is a list. */
enum { MOST_WORDS_PER_CELL = 2 };

typedef struct {
  CmRegionStore shared;
  atomic_int references;
  uint16_t *words;
  CmCell *cells;
  int64_t word_capacity, cell_capacity;
  int32_t width, height;
  unsigned comb; /* the cells of each word that a run being added leaves out */
} Store;

typedef struct {
  CmRegionSet shared;
  atomic_int references;
  Store *store;
  CmRegion *regions;
  int64_t capacity;
} Set;

struct CmRegionBuilder {
  Set set;
};

static uint64_t next_serial(void) {
  static atomic_uint_fast64_t last;
  return atomic_fetch_add(&last, 1) + 1;
}

static int64_t words_across(const CmRegion *region) {
  return ((region->x + region->width - 1) >> 4) - (region->x >> 4) + 1;
}

/* The bits of a word that lie in the columns from `x` to before `end`. */
static unsigned bits_between(int64_t word, int64_t x, int64_t end) {
  int64_t from = x - 16 * word, to = end - 16 * word;
  return (from > 0 ? 0xffffU << from : 0xffffU) & (to < 16 ? (1U << to) - 1 : 0xffffU);
}

static bool has_exclusions(const Store *store) {
  return store->shared.kept.form == CM_REGION_BITMAP;
}

static unsigned kept_bits(const Store *store, int64_t word, CmLabelRun run) {
  unsigned bits = bits_between(word, run.x, (int64_t)run.x + run.length) & ~store->comb;
  return has_exclusions(store)
             ? bits & store->words[cm_region_word(&store->shared.kept, 16 * word, run.y)]
             : bits;
}

static int64_t count_kept(const Store *store, CmLabelRun run) {
  if (!has_exclusions(store) && !store->comb)
    return run.length;
  int64_t count = 0;
  for (int64_t word = run.x >> 4; word <= (run.x + run.length - 1) >> 4; word++)
    count += __builtin_popcount(kept_bits(store, word, run));
  return count;
}

/* The next `count` regions of a set, zeroed. */
static CmRegion *new_regions(Set *set, int32_t count, CmStatus *status) {
  int64_t total = (int64_t)set->shared.n_regions + count;
  if (total > INT32_MAX) {
    cm_fail(status, CM_ERROR_INPUT, "there are too many regions");
    return NULL;
  }
  if (!cm_grow(&set->regions, &set->capacity, total ? total : 1, sizeof(CmRegion), status))
    return NULL;
  set->shared.n_regions = (int32_t)total;
  return set->regions + total - count;
}

static void exclude_from_box(const Store *store, CmRegion *region) {
  int64_t kept = 0;
  for (int32_t row = 0; row < region->height; row++)
    kept += count_kept(store, (CmLabelRun){region->x, region->y + row, region->width, 0});
  if (kept < region->n_cells) {
    region->form = kept ? CM_REGION_BITMAP : CM_REGION_LIST;
    region->first = kept ? cm_region_word(&store->shared.kept, region->x, region->y) : 0;
    region->words_per_row = store->shared.kept.words_per_row;
    region->n_cells = kept;
  }
}

static bool add_box(Set *set, CmBox box, CmStatus *status) {
  const Store *store = set->store;
  if (box.x < 0 || box.y < 0 || box.width < 0 || box.height < 0 ||
      box.width > store->width - box.x || box.height > store->height - box.y)
    return cm_fail(status, CM_ERROR_INPUT,
                   "x=%" PRId64 ", y=%" PRId64 ", width=%" PRId64 ", height=%" PRId64
                   " leaves the %dx%d frame. Move or shrink it: x is its first column and y its "
                   "first row, counted from 0",
                   box.x, box.y, box.width, box.height, store->width, store->height);
  CmRegion *region = new_regions(set, 1, status);
  if (!region)
    return false;
  if (box.width == 0 || box.height == 0) {
    region->form = CM_REGION_LIST;
    return true;
  }
  *region = (CmRegion){.x = (int32_t)box.x,
                       .y = (int32_t)box.y,
                       .width = (int32_t)box.width,
                       .height = (int32_t)box.height,
                       .n_cells = box.width * box.height};
  if (has_exclusions(store))
    exclude_from_box(store, region);
  return true;
}

/* Runs come in row order. */
static void widen_box(CmRegion *region, CmLabelRun run) {
  if (region->width == 0) {
    region->x = run.x;
    region->y = run.y;
  }
  int32_t end = region->x + region->width, run_end = run.x + run.length;
  region->x = run.x < region->x ? run.x : region->x;
  region->width = (run_end > end ? run_end : end) - region->x;
  region->height = run.y - region->y + 1;
}

static CmRegionForm best_form(const CmRegion *region) {
  if (region->n_cells == 0 ||
      words_across(region) * region->height > MOST_WORDS_PER_CELL * region->n_cells)
    return CM_REGION_LIST;
  return region->n_cells == (int64_t)region->width * region->height ? CM_REGION_RECTANGLE
                                                                    : CM_REGION_BITMAP;
}

/* Gives a region its room in the store. A list's count starts again, and grows as it is filled. */
static bool make_room(Store *store, CmRegion *region, CmStatus *status) {
  CmRegionStore *used = &store->shared;
  if (region->form == CM_REGION_LIST) {
    region->first = used->n_cells;
    used->n_cells += region->n_cells;
    region->n_cells = 0;
  } else if (region->form == CM_REGION_BITMAP) {
    region->first = used->n_words;
    region->words_per_row = words_across(region);
    used->n_words += region->words_per_row * region->height;
  }
  return cm_grow(&store->cells, &store->cell_capacity, used->n_cells, sizeof(CmCell), status) &&
         cm_grow(&store->words, &store->word_capacity, used->n_words, sizeof(uint16_t), status);
}

/* Only a run's two ends share their words with other runs. */
static void set_bits(Store *store, const CmRegion *region, CmLabelRun run) {
  int64_t first = run.x >> 4, last = (run.x + run.length - 1) >> 4;
  uint16_t *words = store->words + cm_region_word(region, run.x, run.y);
  uint16_t whole = (uint16_t)~store->comb;
  words[0] |= (uint16_t)kept_bits(store, first, run);
  words[last - first] |= (uint16_t)kept_bits(store, last, run);
  for (int64_t i = 1; i < last - first; i++)
    words[i] = whole;
  for (int64_t i = 1; has_exclusions(store) && i < last - first; i++)
    words[i] &= store->words[cm_region_word(&store->shared.kept, run.x, run.y) + i];
}

static void store_run(Store *store, CmRegion *region, CmLabelRun run) {
  if (region->form == CM_REGION_BITMAP)
    set_bits(store, region, run);
  for (int64_t word = run.x >> 4;
       region->form == CM_REGION_LIST && word <= (run.x + run.length - 1) >> 4; word++) {
    for (unsigned bits = kept_bits(store, word, run); bits; bits &= bits - 1)
      store->cells[region->first + region->n_cells++] =
          (CmCell){(int32_t)(16 * word + __builtin_ctz(bits)), run.y};
  }
}

static bool add_runs(Set *set, const CmLabelling *found, bool repeats, CmStatus *status) {
  CmRegion *regions = new_regions(set, found->n_labels, status);
  if (!regions)
    return false;
  for (int64_t i = 0; i < found->n_runs; i++) {
    widen_box(&regions[found->runs[i].region], found->runs[i]);
    regions[found->runs[i].region].n_cells += count_kept(set->store, found->runs[i]);
  }
  for (int32_t i = 0; i < found->n_labels; i++) {
    regions[i].form = repeats ? CM_REGION_LIST : best_form(&regions[i]);
    if (!make_room(set->store, &regions[i], status))
      return false;
  }
  for (int64_t i = 0; i < found->n_runs; i++)
    store_run(set->store, &regions[found->runs[i].region], found->runs[i]);
  return true;
}

static bool check_size(const Store *store, const CmView *image, CmStatus *status) {
  return (image->width == store->width && image->height == store->height) ||
         cm_fail(status, CM_ERROR_INPUT,
                 "the image is %" PRId64 "x%" PRId64 ", but the frame is %dx%d", image->width,
                 image->height, store->width, store->height);
}

static bool set_exclusions(Store *store, const CmView *excluded, CmStatus *status) {
  CmRegion kept = {.form = CM_REGION_BITMAP, .width = store->width, .height = store->height};
  CmLabelling found = {0};
  bool done = check_size(store, excluded, status) &&
              cm_labelling_from_mask(&found, excluded, status) &&
              (found.n_runs == 0 || make_room(store, &kept, status));
  if (done && found.n_runs > 0) {
    for (int64_t i = 0; i < found.n_runs; i++)
      store_run(store, &kept, found.runs[i]);
    for (int64_t i = 0; i < store->shared.n_words; i++)
      store->words[i] = (uint16_t)~store->words[i];
    store->shared.kept = kept;
  }
  cm_labelling_clear(&found);
  return done;
}

/* Takes a reference to the store. */
static Set *set_new(Store *store, CmStatus *status) {
  Set *set = cm_zeroed(1, sizeof *set, status);
  if (set) {
    atomic_fetch_add(&store->references, 1);
    set->references = 1;
    set->store = store;
  }
  return set;
}

static const CmRegionSet *seal(Set *set) {
  CmRegionSet *shared = &set->shared;
  shared->serial = next_serial();
  shared->store = &set->store->shared;
  shared->regions = set->regions;
  for (int32_t i = 0; i < shared->n_regions; i++) {
    CmRegion *region = &set->regions[i];
    region->first_row = shared->n_rows;
    region->first_column = shared->n_columns;
    shared->n_rows += region->height;
    shared->n_columns += region->width;
    shared->n_cells += region->n_cells;
  }
  return shared;
}

CmRegionBuilder *cm_region_builder_new(int32_t width, int32_t height, const CmView *excluded,
                                       CmStatus *status) {
  Store *store = cm_zeroed(1, sizeof *store, status);
  Set *set = store ? set_new(store, status) : NULL;
  if (!set) {
    free(store);
    return NULL;
  }
  store->width = width;
  store->height = height;
  store->shared.kept = (CmRegion){.width = width, .height = height};
  if (excluded && !set_exclusions(store, excluded, status)) {
    cm_region_set_free(&set->shared);
    return NULL;
  }
  return (CmRegionBuilder *)set;
}

void cm_region_builder_free(CmRegionBuilder *builder) {
  cm_region_set_free((CmRegionSet *)builder);
}

bool cm_region_builder_add_box(CmRegionBuilder *builder, CmBox box, CmStatus *status) {
  return add_box(&builder->set, box, status);
}

bool cm_region_builder_add_cells(CmRegionBuilder *builder, const CmCell *cells, int64_t count,
                                 CmStatus *status) {
  const Store *store = builder->set.store;
  for (const CmCell *cell = cells; cell < cells + count; cell++) {
    if (cell->x < 0 || cell->y < 0 || cell->x >= store->width || cell->y >= store->height)
      return cm_fail(status, CM_ERROR_INPUT, "the cell x=%d, y=%d lies outside the %dx%d frame",
                     cell->x, cell->y, store->width, store->height);
  }
  CmLabelling found = {cm_zeroed(count, sizeof(CmLabelRun), status), count, NULL, 1};
  if (!found.runs)
    return false;
  for (int64_t i = 0; i < count; i++)
    found.runs[i] = (CmLabelRun){cells[i].x, cells[i].y, 1, 0};
  cm_runs_sort(found.runs, count);
  bool repeats = false;
  for (int64_t i = 1; i < count; i++)
    repeats |= found.runs[i - 1].x == found.runs[i].x && found.runs[i - 1].y == found.runs[i].y;
  bool done = add_runs(&builder->set, &found, repeats, status);
  cm_labelling_clear(&found);
  return done;
}

bool cm_region_builder_add_mask(CmRegionBuilder *builder, const CmView *mask, CmStatus *status) {
  CmLabelling found = {0};
  bool done = check_size(builder->set.store, mask, status) &&
              cm_labelling_from_mask(&found, mask, status) &&
              add_runs(&builder->set, &found, false, status);
  cm_labelling_clear(&found);
  return done;
}

bool cm_region_builder_add_runs(CmRegionBuilder *builder, const CmLabelRun *runs, int64_t count,
                                CmStatus *status) {
  return add_runs(&builder->set, &(CmLabelling){(CmLabelRun *)runs, count, NULL, 1}, false, status);
}

bool cm_region_builder_add_lattice(CmRegionBuilder *builder, CmCell first, CmStatus *status) {
  Store *store = builder->set.store;
  int32_t rows = first.x < store->width ? (int32_t)((INT64_C(1) + store->height - first.y) / 2) : 0;
  CmLabelRun *runs = cm_zeroed(rows, sizeof *runs, status);
  for (int32_t i = 0; runs && i < rows; i++)
    runs[i] = (CmLabelRun){first.x, first.y + 2 * i, (store->width - first.x - 1) | 1, 0};
  store->comb = 0xaaaaU >> first.x;
  bool done = runs && cm_region_builder_add_runs(builder, runs, rows, status);
  store->comb = 0;
  free(runs);
  return done;
}

bool cm_region_builder_add_labels(CmRegionBuilder *builder, const CmView *image, int32_t limit,
                                  int64_t **labels, int32_t *count, CmStatus *status) {
  CmLabelling found = {0};
  bool done = check_size(builder->set.store, image, status) &&
              cm_labelling_from_labels(&found, image, limit, status) &&
              add_runs(&builder->set, &found, false, status);
  if (done) {
    *labels = found.labels;
    *count = found.n_labels;
    found.labels = NULL;
  }
  cm_labelling_clear(&found);
  return done;
}

const CmRegionSet *cm_region_builder_finish(CmRegionBuilder *builder, CmStatus *status) {
  Store *store = builder->set.store;
  if (builder->set.shared.n_regions == 0) {
    cm_fail(status, CM_ERROR_INPUT, "there is no region");
    cm_region_builder_free(builder);
    return NULL;
  }
  store->shared.serial = next_serial();
  store->shared.words = store->words;
  store->shared.cells = store->cells;
  return seal(&builder->set);
}

const CmRegionSet *cm_region_set_extend(const CmRegionSet *set, const CmBox *boxes, int32_t count,
                                        CmStatus *status) {
  Set *longer = set_new(((const Set *)set)->store, status);
  bool done = longer && new_regions(longer, set->n_regions, status);
  if (done)
    memcpy(longer->regions, set->regions, (size_t)set->n_regions * sizeof(CmRegion));
  for (int32_t i = 0; done && i < count; i++)
    done = add_box(longer, boxes[i], status);
  if (done)
    return seal(longer);
  cm_region_set_free((CmRegionSet *)longer);
  return NULL;
}

static bool keep_unmasked(Store *store, const Store *old, const uint8_t *bitmap, CmStatus *status) {
  CmRegion kept = {.form = CM_REGION_BITMAP, .width = store->width, .height = store->height};
  if (!make_room(store, &kept, status))
    return false;
  int64_t stride = ((int64_t)store->width + 7) / 8;
  for (int64_t y = 0; y < store->height; y++, bitmap += stride) {
    for (int64_t word = 0; word < kept.words_per_row; word++) {
      unsigned masked = bitmap[2 * word] | (2 * word + 1 < stride ? bitmap[2 * word + 1] << 8U : 0);
      int64_t at = cm_region_word(&kept, 16 * word, y);
      store->words[at] = (uint16_t)(~masked & (has_exclusions(old) ? old->words[at] : 0xffffU));
    }
  }
  store->shared.kept = kept;
  return true;
}

/* `region` begins as a copy of `old`, a bitmap or a list of the store `from`. */
static bool copy_kept_cells(Store *store, CmRegion *region, const CmRegion *old, const Store *from,
                            CmStatus *status) {
  if (!make_room(store, region, status))
    return false;
  region->n_cells = 0;
  for (int64_t i = 0; old->form == CM_REGION_LIST && i < old->n_cells; i++) {
    CmCell cell = from->cells[old->first + i];
    store_run(store, region, (CmLabelRun){cell.x, cell.y, 1, 0});
  }
  for (int32_t y = old->y; old->form == CM_REGION_BITMAP && y < old->y + old->height; y++) {
    for (int64_t word = old->x >> 4; word <= (old->x + old->width - 1) >> 4; word++) {
      unsigned bits = from->words[cm_region_word(old, 16 * word, y)] &
                      kept_bits(store, word, (CmLabelRun){old->x, y, old->width, 0});
      store->words[cm_region_word(region, 16 * word, y)] = (uint16_t)bits;
      region->n_cells += __builtin_popcount(bits);
    }
  }
  if (region->n_cells == 0)
    *region = (CmRegion){CM_REGION_LIST, .x = old->x, old->y, old->width, old->height};
  return true;
}

static bool is_box(const Store *store, const CmRegion *region) {
  int64_t shared_words =
      has_exclusions(store) ? store->shared.kept.words_per_row * store->height : 0;
  return region->form == CM_REGION_RECTANGLE ||
         (region->form == CM_REGION_BITMAP && region->first < shared_words);
}

CmRegionBuilder *cm_region_builder_new_like(const CmRegionSet *set, CmStatus *status) {
  const Store *from = ((const Set *)set)->store;
  CmRegionBuilder *builder = cm_region_builder_new(from->width, from->height, NULL, status);
  if (!builder || !has_exclusions(from))
    return builder;
  Store *store = builder->set.store;
  store->shared.kept = from->shared.kept;
  if (!make_room(store, &store->shared.kept, status)) {
    cm_region_builder_free(builder);
    return NULL;
  }
  memcpy(store->words, from->words, (size_t)store->shared.n_words * sizeof *store->words);
  return builder;
}

bool cm_region_builder_add_copy(CmRegionBuilder *builder, const CmRegionSet *set, int32_t index,
                                CmStatus *status) {
  const Store *from = ((const Set *)set)->store;
  const CmRegion *old = &set->regions[index];
  if (is_box(from, old))
    return add_box(&builder->set, (CmBox){old->x, old->y, old->width, old->height}, status);
  CmRegion *region = new_regions(&builder->set, 1, status);
  if (region)
    *region = *old;
  return region && copy_kept_cells(builder->set.store, region, old, from, status);
}

const CmRegionSet *cm_region_set_without(const CmRegionSet *set, const uint8_t *bitmap,
                                         CmStatus *status) {
  const Store *from = ((const Set *)set)->store;
  CmRegionBuilder *builder = cm_region_builder_new(from->width, from->height, NULL, status);
  bool done = builder && keep_unmasked(builder->set.store, from, bitmap, status);
  for (int32_t i = 0; done && i < set->n_regions; i++)
    done = cm_region_builder_add_copy(builder, set, i, status);
  if (done)
    return cm_region_builder_finish(builder, status);
  cm_region_builder_free(builder);
  return NULL;
}

const CmRegionSet *cm_region_set_ref(const CmRegionSet *set) {
  atomic_fetch_add(&((Set *)set)->references, 1);
  return set;
}

void cm_region_set_free(const CmRegionSet *set) {
  Set *owned = (Set *)set;
  if (!owned || atomic_fetch_sub(&owned->references, 1) > 1)
    return;
  if (atomic_fetch_sub(&owned->store->references, 1) == 1) {
    free(owned->store->words);
    free(owned->store->cells);
    free(owned->store);
  }
  free(owned->regions);
  free(owned);
}

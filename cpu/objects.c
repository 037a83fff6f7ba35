/* cudaobjects: a bitmap of the foreground, its components, and then their sums. */
#include "cpu/objects/foreground.h"
#include "cpu/objects/tallies.h"
#include "cpu/operations.h"

enum { BANDS_PER_THREAD = 4, LEAST_BAND_ROWS = 32 };

/* Every sum is exact, so no result depends on the bands. */
static CmBands cut_into_bands(const CmExecutor *executor, int64_t height) {
  int64_t wanted = executor->threads > 1 ? (int64_t)executor->threads * BANDS_PER_THREAD : 1;
  int64_t rows = cm_max(cm_divide_up(height, wanted), LEAST_BAND_ROWS);
  return (CmBands){rows, cm_divide_up(height, rows)};
}

static void lay_out(const CmView *view, CmArena *arena, CmBitmap *bitmap,
                    CmComponents *components) {
  bitmap->words_per_row = cm_divide_up(view->width, 64);
  bitmap->words = cm_arena_take(arena, bitmap->words_per_row * view->height, sizeof(uint64_t));
  components->row_starts = cm_arena_take(arena, view->height + 1, sizeof(uint32_t));
}

bool cm_cpu_objects(const CmExecutor *executor, CmObjectsJob *job) {
  CmComponents components = {.bands = cut_into_bands(executor, job->view.height)};
  CmBitmap bitmap;
  CmArena arena = {0};
  lay_out(&job->view, &arena, &bitmap, &components);
  arena = (CmArena){cm_scratch(executor, CM_SCRATCH_PARTS, arena.size), 0};
  if (!arena.block)
    return false;
  lay_out(&job->view, &arena, &bitmap, &components);
  job->objects = NULL;
  return cm_foreground_mark(executor, job, components.bands, bitmap) &&
         cm_components_find(executor, job, bitmap, &components) &&
         (!job->lists || cm_tallies_take(executor, job, &components));
}

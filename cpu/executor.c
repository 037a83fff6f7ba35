#include "cpu/executor.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
  HUGE_PAGE = 2 << 20,
  /* One thread reads this much in the time that it takes to wake the others. */
  SHARED_BYTES = 1 << 20,
  GROUPS_PER_THREAD = 16,
};

void *cm_allocate_aligned(size_t size) {
  void *memory;
  bool large = size >= (size_t)2 * HUGE_PAGE;
  if (posix_memalign(&memory, large ? HUGE_PAGE : CM_CACHE_LINE, size ? size : 1) != 0)
    return NULL;
  if (large)
    (void)madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

void cm_workspace_clear(CmWorkspace *workspace) {
  for (int kind = 0; kind < CM_SCRATCH_KINDS; kind++)
    free(workspace->kinds[kind].memory);
  *workspace = (CmWorkspace){0};
}

void *cm_scratch(const CmExecutor *executor, CmScratchKind kind, size_t size) {
  CmScratch *scratch = &executor->workspaces->kinds[kind];
  if (!scratch->memory || scratch->size < size) {
    free(scratch->memory);
    *scratch = (CmScratch){cm_allocate_aligned(size), size};
  }
  return scratch->memory;
}

void *cm_arena_take(CmArena *arena, int64_t count, size_t size) {
  void *array = arena->block ? arena->block + arena->size : NULL;
  CmUint128 end = arena->size + (CmUint128)count * size + CM_CACHE_LINE - 1;
  arena->size = end > PTRDIFF_MAX ? PTRDIFF_MAX : (size_t)end / CM_CACHE_LINE * CM_CACHE_LINE;
  return array;
}

void cm_parallel_for(const CmExecutor *executor, int64_t bytes, int64_t pieces,
                     CmPieceFunction function, void *data) {
  if (executor->threads > 1 && pieces > 1 && bytes >= SHARED_BYTES) {
    cm_workers_run(executor->workers, pieces, function, data);
    return;
  }
  for (int64_t piece = 0; piece < pieces; piece++)
    function(data, piece, 0);
}

typedef struct {
  const CmExecutor *executor;
  const CmTasks *tasks;
  int64_t large_bytes, group_size;
  atomic_bool failed;
} Sharing;

static void run_small_tasks(void *data, int64_t group, int thread) {
  Sharing *sharing = data;
  const CmTasks *tasks = sharing->tasks;
  CmExecutor alone = {sharing->executor->routines, NULL, 1, &sharing->executor->workspaces[thread]};
  int64_t first = group * sharing->group_size;
  for (int64_t task = first; task < cm_min(first + sharing->group_size, tasks->count); task++) {
    if (tasks->bytes(tasks->data, task) < sharing->large_bytes &&
        !tasks->run(tasks->data, task, &alone))
      sharing->failed = true;
  }
}

bool cm_parallel_tasks(const CmExecutor *executor, const CmTasks *tasks) {
  if (tasks->count <= 1 || executor->threads == 1) {
    bool done = true;
    for (int64_t task = 0; done && task < tasks->count; task++)
      done = tasks->run(tasks->data, task, executor);
    return done;
  }
  int64_t bytes = 0, most = 0;
  for (int64_t task = 0; task < tasks->count; task++) {
    int64_t own = tasks->bytes(tasks->data, task);
    bytes += own;
    most = cm_max(most, own);
  }
  Sharing sharing = {
      .executor = executor,
      .tasks = tasks,
      .large_bytes = cm_max(SHARED_BYTES, bytes / executor->threads + 1),
      .group_size = cm_divide_up(tasks->count, (int64_t)executor->threads * GROUPS_PER_THREAD)};
  for (int64_t task = 0; most >= sharing.large_bytes && task < tasks->count; task++) {
    int64_t own = tasks->bytes(tasks->data, task);
    if (own < sharing.large_bytes)
      continue;
    if (!tasks->run(tasks->data, task, executor))
      return false;
    bytes -= own;
  }
  cm_parallel_for(executor, bytes, cm_divide_up(tasks->count, sharing.group_size), run_small_tasks,
                  &sharing);
  return !sharing.failed;
}

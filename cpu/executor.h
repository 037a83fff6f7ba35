/* What an operation runs with: inner loops, threads and scratch memory. The pieces that work is
 * cut into never depend on the number of threads wherever their order could reach a result. */
#pragma once

#include "cpu/routines.h"
#include "cpu/workers.h"

typedef struct {
  void *memory;
  size_t size;
} CmScratch;

typedef enum {
  CM_SCRATCH_RESULTS, /* and whatever else lasts for a whole job */
  CM_SCRATCH_PARTS,
  CM_SCRATCH_COUNTS,
  CM_SCRATCH_KEYS,
  CM_SCRATCH_SPARE_KEYS,
  CM_SCRATCH_KINDS,
} CmScratchKind;

/* One thread's scratch memory. */
typedef struct {
  CmScratch kinds[CM_SCRATCH_KINDS];
} CmWorkspace;

void cm_workspace_clear(CmWorkspace *workspace);

typedef struct {
  const CmRoutines *routines;
  CmWorkers *workers;
  int threads;             /* 1: the calling thread alone, and `workers` is not used */
  CmWorkspace *workspaces; /* one per thread; the first is the caller's */
} CmExecutor;

/* Aligned to a cache line, to be given to free(). */
void *cm_allocate_aligned(size_t size);

/* The caller's memory of one kind, grown where needed, which loses what it held. May be NULL. */
void *cm_scratch(const CmExecutor *executor, CmScratchKind kind, size_t size);

/* Lays arrays out in one block. Take them once with no block to learn its size, then again. */
typedef struct {
  char *block;
  size_t size;
} CmArena;

void *cm_arena_take(CmArena *arena, int64_t count, size_t size);

/* Runs all pieces. `bytes` is how much reading would take as long: little stays on the caller. */
void cm_parallel_for(const CmExecutor *executor, int64_t bytes, int64_t pieces,
                     CmPieceFunction function, void *data);

/* Tasks that cut themselves into pieces. They return false when memory has run out. */
typedef struct {
  int64_t count;
  int64_t (*bytes)(void *data, int64_t task);
  bool (*run)(void *data, int64_t task, const CmExecutor *executor);
  void *data;
} CmTasks;

/* Gives each large task all threads in turn, and runs the small ones side by side. */
bool cm_parallel_tasks(const CmExecutor *executor, const CmTasks *tasks);

/* Whether an output of this size would only push other things out of the caches. */
static inline bool cm_worth_streaming(int64_t bytes) {
  return bytes >= (INT64_C(2) << 20);
}

/* The process's one pool of threads, which share out the pieces of jobs. It runs while there is a
 * handle on it. */
#pragma once

#include "caps/plain.h"

CM_BEGIN_DECLS

/* A handle on the pool, with the most threads that one of its jobs may have at a time. */
typedef struct CmWorkers CmWorkers;

/* `thread` is below cm_workers_count(), and no two pieces of a job that run at once have the same.
 * Those of two jobs may. */
typedef void (*CmPieceFunction)(void *data, int64_t piece, int thread);

/* Makes the calling thread compute with subnormal numbers, if it does not. A library that was built
 * with -ffast-math, as some of HDF5's filter plugins are, turns them off on the thread that loads
 * it and on all that this one starts. */
void cm_keep_subnormals(void);

/* By the process's affinity and its container's quota. */
int cm_usable_cpus(void);

/* `threads` counts the caller's; 0 is one per CPU that the process may use. NULL without memory. */
CmWorkers *cm_workers_new(int threads);
void cm_workers_free(CmWorkers *workers);
int cm_workers_count(const CmWorkers *workers);

/* Runs every piece, on the calling thread too, and returns when all are done. Pieces start in
 * order, and none may wait for a later one. Any thread may call this, also from within a piece;
 * it never waits for another job. */
void cm_workers_run(CmWorkers *workers, int64_t pieces, CmPieceFunction function, void *data);

CM_END_DECLS

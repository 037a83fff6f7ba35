/* A pool of threads, started once, that share out the pieces of one job at a time. */
#pragma once

#include "caps/plain.h"

CM_BEGIN_DECLS

typedef struct CmWorkers CmWorkers;

/* `thread` is below cm_workers_count(), and no two pieces that run at once have the same. */
typedef void (*CmPieceFunction)(void *data, int64_t piece, int thread);

/* By the process's affinity and its container's quota. */
int cm_usable_cpus(void);

/* `threads` counts the caller's; 0 is one per CPU that the process may use. NULL without memory. */
CmWorkers *cm_workers_new(int threads);
void cm_workers_free(CmWorkers *workers);
int cm_workers_count(const CmWorkers *workers);

/* Runs every piece, on the calling thread too, and returns when all are done. Pieces start in
 * order. Callers on several threads take turns. */
void cm_workers_run(CmWorkers *workers, int64_t pieces, CmPieceFunction function, void *data);

CM_END_DECLS

/* What the benchmark's Python calls, through ctypes. Each call has finished when it returns. */
#pragma once

#include "caps/backend.h"

CM_BEGIN_DECLS
#pragma GCC visibility push(default)

CmLane *bench_open(bool cuda, int threads, CmStatus *status);
void bench_close(CmLane *lane);
const char *bench_device_name(const CmLane *lane);

void *bench_allocate(CmLane *lane, size_t size, CmStatus *status);
void bench_release(CmLane *lane, void *memory);
bool bench_copy(CmLane *lane, void *to, const void *from, size_t size, CmStatus *status);

/* NULL unless an operation has this name and a job of this size, which checks Python's own
 * declaration of the job. */
const CmOperationInfo *bench_operation(const char *name, size_t job_size);

/* Launches a job, waits and collects. */
bool bench_run(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status);

/* Copies host memory with memcpy or, with no `to`, reads it with vectors. The workers share it. */
void *bench_workers_new(int threads);
void bench_workers_free(void *workers);
uint64_t bench_host_pass(void *workers, void *to, const void *from, size_t size);

/* The rest is for a CUDA lane only, and gives the median seconds between device events. */

/* Of one launch, with the jobs queued in turn and back to back. */
bool bench_time_jobs(CmLane *lane, const CmOperationInfo *operation, void *const *jobs, int n_jobs,
                     double *seconds, CmStatus *status);

typedef enum {
  BENCH_DEVICE_COPY,
  BENCH_CUB_SUM,
  BENCH_PINNED_UPLOAD,
  BENCH_TWO_WAY, /* `size` up and `size` down at once */
  BENCH_PAGEABLE_UPLOAD,
  BENCH_CUB_HISTOGRAM_8, /* with a bin for each value of so many bits */
  BENCH_CUB_HISTOGRAM_16,
  BENCH_CUB_SORT_16, /* of keys of so many bits */
  BENCH_CUB_SORT_32,
  BENCH_CUB_SORT_64,
} BenchCeiling;

/* Of one pass over `size` bytes of noise. */
bool bench_time_ceiling(CmLane *lane, BenchCeiling ceiling, size_t size, double *seconds,
                        CmStatus *status);

#pragma GCC visibility pop
CM_END_DECLS

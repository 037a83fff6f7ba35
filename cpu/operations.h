/* The five operations. Each returns false only when memory has run out. */
#pragma once

#include "caps/ops/blockdist.h"
#include "caps/ops/map.h"
#include "caps/ops/pairdist.h"
#include "caps/ops/reduce.h"
#include "caps/ops/transpose.h"
#include "cpu/executor.h"

#define CmCrew CmExecutor
#define cm_crew_run cm_parallel_for

bool cm_cpu_reduce(const CmExecutor *executor, CmReduceJob *job);
bool cm_cpu_blockdist(const CmExecutor *executor, CmBlockdistJob *job);
bool cm_cpu_pairdist(const CmExecutor *executor, CmPairdistJob *job);
bool cm_cpu_transpose(const CmExecutor *executor, const CmTransposeJob *job);
bool cm_cpu_map(const CmExecutor *executor, const CmMapJob *job);

/* The five operations. Each returns false only when memory has run out. */
#pragma once

#include "caps/ops/blockdist.h"
#include "caps/ops/map.h"
#include "caps/ops/pairdist.h"
#include "caps/ops/reduce.h"
#include "caps/ops/transpose.h"
#include "cpu/crew.h"

bool cm_cpu_reduce(const CmCrew *crew, CmReduceJob *job);
bool cm_cpu_blockdist(const CmCrew *crew, CmBlockdistJob *job);
bool cm_cpu_pairdist(const CmCrew *crew, CmPairdistJob *job);
bool cm_cpu_transpose(const CmCrew *crew, const CmTransposeJob *job);
bool cm_cpu_map(const CmCrew *crew, const CmMapJob *job);

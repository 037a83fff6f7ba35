/* The filters whose results are floats. */
#pragma once

#include "caps/ops/filter.h"
#include "cpu/executor.h"

bool cm_smooth(const CmExecutor *executor, const CmFilterJob *job);
bool cm_differentiate(const CmExecutor *executor, const CmFilterJob *job);
bool cm_correlate(const CmExecutor *executor, const CmFilterJob *job);

/* The median, and repair. */
#pragma once

#include "caps/ops/filter.h"
#include "cpu/executor.h"

bool cm_take_medians(const CmExecutor *executor, const CmFilterJob *job);

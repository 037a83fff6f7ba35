/* Sums of square blocks. */
#pragma once

#include "caps/ops/filter.h"
#include "cpu/executor.h"

bool cm_bin(const CmExecutor *executor, const CmFilterJob *job);

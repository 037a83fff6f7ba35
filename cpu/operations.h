/* The CPU's function for each operation: cm_cpu_reduce() and so on. Each runs its job to the end,
 * and returns false only when memory has run out. */
#pragma once

#include "caps/ops/list.h"
#include "cpu/executor.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): `Job` is a type
#define CM_DECLARE_ON_CPU(name, Job) bool cm_cpu_##name(const CmExecutor *executor, Job *job);
CM_OPERATIONS(CM_DECLARE_ON_CPU)

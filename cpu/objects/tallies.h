/* Sums over the cells of each object. */
#pragma once

#include "cpu/objects/components.h"

/* Sets the job's objects. Returns false when memory has run out. */
bool cm_tallies_take(const CmExecutor *executor, CmObjectsJob *job, const CmComponents *components);

/* Otsu's level of a frame. */
#pragma once

#include "cpu/executor.h"
#include "cpu/objects/cells.h"

/* Sets the summary's level, and narrows the valid values to the foreground's. Returns false when
 * memory has run out. */
bool cm_otsu_find(const CmExecutor *executor, CmObjectsJob *job, CmBands bands, CmRange *range);

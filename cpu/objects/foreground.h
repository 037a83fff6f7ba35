/* Decides which cells of a frame are foreground. */
#pragma once

#include "cpu/executor.h"
#include "cpu/objects/cells.h"

/* Fills the bitmap, and sets the summary's level. Returns false when memory has run out. */
bool cm_foreground_mark(const CmExecutor *executor, CmObjectsJob *job, CmBands bands,
                        CmBitmap bitmap);

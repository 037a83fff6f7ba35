/* Plain loops for the foreground of a search for objects. */
#pragma once

#include "tests/kernels/inputs.h"

/* A flag for each cell in row order, for a job in host memory. `level` is the summary's. */
bool *expected_foreground(const CmObjectsJob *job, double *level);

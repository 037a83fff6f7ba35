/* The one list of operations. The back ends, the kernel test and the benchmark all expand it, so a
 * line X(NAME, Job) asks for these, and the build fails until each exists:
 *
 *   cm_NAME_operation  its descriptor, in caps/ops/NAME.c, or beside its fields in NAME_columns.c
 *   cm_cpu_NAME()      in cpu/NAME.c
 *   cm::NAME_kernel    in gpu/NAME.cu
 *   check_NAME()       its reference, in tests/kernels/NAME.c
 *   NAME_stages        its elements for the contract suite, in tests/contract/ops/NAME.c
 *
 * A job that gets no results is const. */
#pragma once

#include "caps/ops/beam.h"
#include "caps/ops/blockdist_columns.h"
#include "caps/ops/decode.h"
#include "caps/ops/filter.h"
#include "caps/ops/map.h"
#include "caps/ops/objects_columns.h"
#include "caps/ops/pairdist_columns.h"
#include "caps/ops/radial_columns.h"
#include "caps/ops/reduce_columns.h"
#include "caps/ops/temporal.h"
#include "caps/ops/transpose.h"
#include "caps/ops/weighted_sums.h"

#define CM_OPERATIONS(X)                                                                           \
  X(reduce, CmReduceJob)                                                                           \
  X(weighted_sums, CmWeightedSumsJob)                                                              \
  X(beam, CmBeamJob)                                                                               \
  X(blockdist, CmBlockdistJob)                                                                     \
  X(pairdist, CmPairdistJob)                                                                       \
  X(objects, CmObjectsJob)                                                                         \
  X(filter, const CmFilterJob)                                                                     \
  X(radial, CmRadialJob)                                                                           \
  X(transpose, const CmTransposeJob)                                                               \
  X(temporal, CmTemporalJob)                                                                       \
  X(map, CmMapJob)                                                                                 \
  X(decode, const CmDecodeJob)

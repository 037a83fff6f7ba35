/* Weighted sums: the product of a stack of weight images with a frame. */
#pragma once

#include "caps/operation.h"
#include "caps/region.h"

CM_BEGIN_DECLS

/* The width of `weights` is a multiple of this. */
enum { CM_WEIGHTS_GROUP = 4 };

typedef struct {
  CmView view;
  const CmRegionSet *regions; /* only for the cells that its store keeps */
  double valid_min, valid_max;
  /* Packed, finite, float32 or float64, and aligned to 16 bytes. Each row is one image's cells in
   * row order, and then fewer than CM_WEIGHTS_GROUP zeros. */
  CmView weights;

  double *sums; /* the caller's, in host memory: one for each image */
} CmWeightedSumsJob;

extern const CmOperationInfo cm_weighted_sums_operation;

CM_END_DECLS

/* Masks and label images, read as runs of cells that belong to the same region. */
#pragma once

#include "caps/status.h"
#include "caps/view.h"

CM_BEGIN_DECLS

typedef struct {
  int32_t x, y, length;
  int32_t region; /* an index of `labels` */
} CmLabelRun;

/* Into row order. */
void cm_runs_sort(CmLabelRun *runs, int64_t count);

typedef struct {
  CmLabelRun *runs; /* in row order */
  int64_t n_runs;
  int64_t *labels; /* ascending */
  int32_t n_labels;
} CmLabelling;

/* The non-zero cells, as the one label 1, which is there also without a cell. */
bool cm_labelling_from_mask(CmLabelling *labelling, const CmView *mask, CmStatus *status);

/* Fails on a value that is not a whole number, and on more labels than `limit`. */
bool cm_labelling_from_labels(CmLabelling *labelling, const CmView *image, int32_t limit,
                              CmStatus *status);

/* Also after a failure. */
void cm_labelling_clear(CmLabelling *labelling);

CM_END_DECLS

/* A frame's cells as doubles, whatever their type and layout. */
#pragma once

#include <glib.h>

#include "caps/view.h"

G_BEGIN_DECLS

typedef struct {
  CmView view;
  CmRange valid;
  const uint8_t *excluded; /* a bitmap as in plugin/results/meta.h, or NULL */
} CmCells;

/* Invalid cells read as NaN. */
void cm_cells_read_row(const CmCells *cells, int64_t y, double *values);

G_END_DECLS

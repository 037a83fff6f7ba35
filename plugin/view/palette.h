/* Colours, as opaque 0xAARRGGBB, for values. */
#pragma once

#include "plugin/view/scale.h"

G_BEGIN_DECLS

/* A value's colour is looked up by the leading bits of its fraction of the range as a float, which
 * gives a log scale its fine steps near the low end without a logarithm for each pixel. */
enum { CM_PALETTE_OCTAVES = 40, CM_PALETTE_BITS = 8 };

typedef struct {
  CmColourMap map;
  CmScale scale;
  uint32_t table[(CM_PALETTE_OCTAVES << CM_PALETTE_BITS) + 2]; /* the last is for NaN */
} CmPalette;

/* The colour at a position from 0 to 1, and the one that marks invalid cells. */
uint32_t cm_colour_at(CmColourMap map, double position);
uint32_t cm_colour_invalid(CmColourMap map);

/* Begins with a zeroed palette, and costs little while the colours stay as they are. */
void cm_palette_set(CmPalette *palette, CmColourMap map, const CmScale *scale);

void cm_palette_apply(const CmPalette *palette, const double *values, uint32_t *colours, int count);

G_END_DECLS

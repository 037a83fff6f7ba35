#include "plugin/view/palette.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
  STOPS = 9,
  SHADES = 256,
  TOP = GST_CUDA_MATRIX_PALETTE_OCTAVES << GST_CUDA_MATRIX_PALETTE_BITS,
  NAN_ENTRY = TOP + 1
};
enum { DROPPED_BITS = FLT_MANT_DIG - 1 - GST_CUDA_MATRIX_PALETTE_BITS };
enum {
  FIRST_KEY = (FLT_MAX_EXP - 1 - GST_CUDA_MATRIX_PALETTE_OCTAVES) << GST_CUDA_MATRIX_PALETTE_BITS
};

/* Viridis and inferno are by Stéfan van der Walt, Nathaniel Smith and Eric Firing (CC0). */
static const struct {
  uint32_t stops[STOPS], invalid;
} maps[] = {
    [GST_CUDA_MATRIX_COLOURS_VIRIDIS] = {{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                          0x28ae80, 0x5ec962, 0xaddc30, 0xfde725},
                                         0xc8c8c8},
    [GST_CUDA_MATRIX_COLOURS_INFERNO] = {{0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754,
                                          0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4},
                                         0x9aa7b0},
    [GST_CUDA_MATRIX_COLOURS_GREY] = {{0x000000, 0x202020, 0x404040, 0x606060, 0x808080, 0x9f9f9f,
                                       0xbfbfbf, 0xdfdfdf, 0xffffff},
                                      0xd9534f},
    [GST_CUDA_MATRIX_COLOURS_DIVERGING] = {{0x0b3270, 0x2a6cb0, 0x6aa8d2, 0xbcd8ea, 0xf7f7f7,
                                            0xf5c8b2, 0xe0866a, 0xb93a36, 0x6b0a20},
                                           0x808080},
};

static const uint32_t opaque = 0xff000000;

uint32_t gst_cuda_matrix_colour_at(GstCudaMatrixColourMap map, double position) {
  double place = CLAMP(position, 0, 1) * (STOPS - 1);
  int below = MIN((int)place, STOPS - 2);
  uint32_t colour = opaque;
  for (int shift = 0; shift < 24; shift += 8) {
    double from = maps[map].stops[below] >> shift & 0xff;
    double to = maps[map].stops[below + 1] >> shift & 0xff;
    colour |= (uint32_t)lrint(from + (to - from) * (place - below)) << shift;
  }
  return colour;
}

uint32_t gst_cuda_matrix_colour_invalid(GstCudaMatrixColourMap map) {
  return opaque | maps[map].invalid;
}

static float fraction_of_entry(int entry) {
  uint32_t bits = (uint32_t)(FIRST_KEY + entry) << DROPPED_BITS;
  float fraction;
  memcpy(&fraction, &bits, sizeof fraction);
  return fraction;
}

static int entry_of_fraction(float fraction) {
  int32_t bits;
  memcpy(&bits, &fraction, sizeof bits);
  int entry = (((bits >> (DROPPED_BITS - 1)) + 1) >> 1) - FIRST_KEY;
  return isnan(fraction) ? NAN_ENTRY : CLAMP(entry, 0, TOP);
}

void gst_cuda_matrix_colour_table_set(GstCudaMatrixColourTable *palette, GstCudaMatrixColourMap map,
                                      const GstCudaMatrixScale *scale) {
  bool unchanged =
      palette->table[0] && palette->map == map && palette->scale.curve == scale->curve &&
      gst_cuda_matrix_scale_bend(&palette->scale, 0.5) == gst_cuda_matrix_scale_bend(scale, 0.5);
  palette->map = map;
  palette->scale = *scale;
  if (unchanged)
    return;
  uint32_t shades[SHADES];
  for (int i = 0; i < SHADES; i++)
    shades[i] = gst_cuda_matrix_colour_at(map, i / (SHADES - 1.0));
  for (int entry = 0; entry <= TOP; entry++)
    palette->table[entry] =
        shades[lrint((SHADES - 1) * gst_cuda_matrix_scale_bend(scale, fraction_of_entry(entry)))];
  palette->table[NAN_ENTRY] = gst_cuda_matrix_colour_invalid(map);
}

void gst_cuda_matrix_colour_table_apply(const GstCudaMatrixColourTable *palette,
                                        const double *values, uint32_t *colours, int count) {
  double low = palette->scale.low, inverse_span = 1 / (palette->scale.high - low);
  /* Two loops, as only the first can be vectorised. */
  for (int i = 0; i < count; i++)
    colours[i] = (uint32_t)entry_of_fraction((float)((values[i] - low) * inverse_span));
  for (int i = 0; i < count; i++)
    colours[i] = palette->table[colours[i]];
}

/* Keeps the frame visible under lines that lie close together. */
#pragma once

#include <cairo.h>

/* Makes an A8 or ARGB32 drawing more transparent wherever it would hide much of what is below. */
void gst_cuda_matrix_fade_crowds(cairo_surface_t *drawing, double unit);

/* Text, frames and axes, drawn with cairo in one look. Positions are in pixels, and sizes
 * of text and lines in units. */
#pragma once

#include <cairo.h>

#include "plugin/view/scale.h"

G_BEGIN_DECLS

typedef struct {
  double x, y, width, height;
} GstCudaMatrixRect;

typedef struct {
  cairo_t *cairo;
  double unit;
} GstCudaMatrixPen;

enum {
  GST_CUDA_MATRIX_INK = 0x1a1a1a,
  GST_CUDA_MATRIX_FAINT_INK = 0x666666,
  GST_CUDA_MATRIX_PAPER = 0xffffff,
  GST_CUDA_MATRIX_PLOT_INK = 0x0072b2
};
enum { GST_CUDA_MATRIX_TEXT_SIZE = 17, GST_CUDA_MATRIX_LINE_HEIGHT = 25 };

typedef struct {
  double x, y;     /* y is the middle of the digits' height */
  double align;    /* 0 puts the text's start at x, 0.5 its middle and 1 its end */
  double room;     /* text that is wider than this, if set, is made smaller, then cut short */
  uint32_t colour; /* 0 is GST_CUDA_MATRIX_INK */
  bool bold, upright;
} GstCudaMatrixText;

typedef enum {
  GST_CUDA_MATRIX_SIDE_LEFT,
  GST_CUDA_MATRIX_SIDE_RIGHT,
  GST_CUDA_MATRIX_SIDE_BOTTOM
} GstCudaMatrixSide;

typedef struct {
  GstCudaMatrixScale scale;
  GstCudaMatrixSide side;
  bool downward; /* a vertical axis whose low end is at the top */
  bool numbers;
  const char *label; /* may be NULL */
} GstCudaMatrixPlotAxis;

void gst_cuda_matrix_pen_colour(const GstCudaMatrixPen *pen, uint32_t colour, double opacity);
void gst_cuda_matrix_pen_fill(const GstCudaMatrixPen *pen, GstCudaMatrixRect box, uint32_t colour);

/* A line just outside the box. */
void gst_cuda_matrix_pen_frame(const GstCudaMatrixPen *pen, GstCudaMatrixRect box);

/* Strokes the path on a dark edge, so that it shows on every colour. */
void gst_cuda_matrix_pen_stroke_with_halo(const GstCudaMatrixPen *pen, uint32_t colour);

/* Each returns the width. The text may be any bytes. */
double gst_cuda_matrix_pen_text_width(const GstCudaMatrixPen *pen, const char *text);
double gst_cuda_matrix_pen_text(const GstCudaMatrixPen *pen, const char *text,
                                GstCudaMatrixText how);

void gst_cuda_matrix_pen_axis(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                              const GstCudaMatrixPlotAxis *axis);

G_END_DECLS

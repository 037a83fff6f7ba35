/* Text, frames and axes, drawn with cairo in one look. Positions are in pixels, and sizes
 * of text and lines in units. */
#pragma once

#include <cairo.h>

#include "plugin/view/scale.h"

G_BEGIN_DECLS

typedef struct {
  double x, y, width, height;
} CmRect;

typedef struct {
  cairo_t *cairo;
  double unit;
} CmPen;

enum { CM_INK = 0x1a1a1a, CM_FAINT_INK = 0x666666, CM_PAPER = 0xffffff, CM_PLOT_INK = 0x0072b2 };
enum { CM_TEXT_SIZE = 17, CM_LINE_HEIGHT = 25 };

typedef struct {
  double x, y;     /* y is the middle of the digits' height */
  double align;    /* 0 puts the text's start at x, 0.5 its middle and 1 its end */
  double room;     /* text that is wider than this, if set, is made smaller, then cut short */
  uint32_t colour; /* 0 is CM_INK */
  bool bold, upright;
} CmText;

typedef enum { CM_SIDE_LEFT, CM_SIDE_RIGHT, CM_SIDE_BOTTOM } CmSide;

typedef struct {
  CmScale scale;
  CmSide side;
  bool downward; /* a vertical axis whose low end is at the top */
  bool numbers;
  const char *label; /* may be NULL */
} CmAxis;

void cm_pen_colour(const CmPen *pen, uint32_t colour, double opacity);
void cm_pen_fill(const CmPen *pen, CmRect box, uint32_t colour);

/* A line just outside the box. */
void cm_pen_frame(const CmPen *pen, CmRect box);

/* Each returns the width. The text may be any bytes. */
double cm_pen_text_width(const CmPen *pen, const char *text);
double cm_pen_text(const CmPen *pen, const char *text, CmText how);

void cm_pen_axis(const CmPen *pen, CmRect box, const CmAxis *axis);

G_END_DECLS

#include "plugin/view/layout.h"

#include <math.h>

/* In units. */
enum {
  EDGE = 16,
  GAP = 14,
  TITLE = 34,
  LEFT_AXIS = 88,
  BOTTOM_AXIS = 52,
  PROFILE = 120,
  HISTOGRAM = 70,
  BAR = 20,
  BAR_AXIS = 98,
  FIGURES = 250,
  CHART = 130,
  RADIAL = 200,
  IMAGE_WIDTH = 960,
  IMAGE_HEIGHT = 720,
};

/* A longer frame, such as one row or a list of points, is stretched across. */
static const double widest = 3, tallest = 0.4;

typedef struct {
  double left, top, right, bottom;
} Margins;

static Margins margins_of(const GstCudaMatrixSubject *subject) {
  if (!subject->style->margins)
    return (Margins){0};
  double profile = subject->has_profiles ? GAP + PROFILE : 0;
  return (Margins){
      .left = EDGE + LEFT_AXIS,
      .top = EDGE + TITLE,
      .right = profile + 2 * GAP + (subject->has_histogram ? HISTOGRAM : 0) + BAR + BAR_AXIS +
               (subject->has_margin_text ? FIGURES : 0) + EDGE,
      .bottom = profile + BOTTOM_AXIS + (subject->radial ? GAP + RADIAL + BOTTOM_AXIS : 0) +
                (subject->style->field ? GAP + CHART + BOTTOM_AXIS : 0) + EDGE,
  };
}

static double aspect_of(const GstCudaMatrixSubject *subject) {
  return CLAMP(subject->cell_aspect * subject->width / subject->height, tallest, widest);
}

/* Where a cell is several pixels, each gets the same number of them. */
static void natural_image(const GstCudaMatrixSubject *subject, double *width, double *height) {
  if (!subject->style->margins) {
    *width = subject->width * subject->cell_aspect;
    *height = subject->height;
    return;
  }
  double aspect = aspect_of(subject);
  *height = fmin(IMAGE_HEIGHT, IMAGE_WIDTH / aspect);
  double whole = floor(1.15 * *height / subject->height) * subject->height;
  if (whole > 0.65 * *height)
    *height = whole;
  *width = *height * aspect;
}

void gst_cuda_matrix_layout_natural_size(const GstCudaMatrixSubject *subject, double *width,
                                         double *height) {
  Margins margins = margins_of(subject);
  natural_image(subject, width, height);
  *width += margins.left + margins.right;
  *height += margins.top + margins.bottom;
}

static GstCudaMatrixRect right_of(GstCudaMatrixRect box, double gap, double width, double unit) {
  return (GstCudaMatrixRect){box.x + box.width + round(gap * unit), box.y, round(width * unit),
                             box.height};
}

static GstCudaMatrixRect below(GstCudaMatrixRect box, double gap, double height, double unit) {
  return (GstCudaMatrixRect){box.x, box.y + box.height + round(gap * unit), box.width,
                             round(height * unit)};
}

static void place_around_image(GstCudaMatrixPictureLayout *layout,
                               const GstCudaMatrixSubject *subject) {
  double unit = layout->unit;
  GstCudaMatrixRect beside = layout->image, under = layout->image;
  if (subject->has_profiles) {
    beside = layout->rows = right_of(beside, GAP, PROFILE, unit);
    under = layout->columns = below(under, GAP, PROFILE, unit);
  }
  beside = right_of(beside, 2 * GAP, 0, unit);
  if (subject->has_histogram)
    beside = layout->histogram = right_of(beside, 0, HISTOGRAM, unit);
  beside = layout->bar = right_of(beside, 0, BAR, unit);
  if (subject->has_margin_text) {
    layout->figures = right_of(beside, BAR_AXIS + GAP, FIGURES - GAP, unit);
    layout->figures.height = under.y + under.height + BOTTOM_AXIS * unit - beside.y;
  }
  under.width = beside.x + beside.width - under.x;
  layout->title = (GstCudaMatrixRect){under.x, beside.y - TITLE * unit, under.width, TITLE * unit};
  if (subject->radial)
    under = layout->radial = below(under, BOTTOM_AXIS + GAP, RADIAL, unit);
  if (subject->style->field)
    layout->chart = below(under, BOTTOM_AXIS + GAP, CHART, unit);
}

GstCudaMatrixPictureLayout gst_cuda_matrix_layout_new(const GstCudaMatrixSubject *subject,
                                                      int width, int height) {
  if (!subject->style->margins)
    return (GstCudaMatrixPictureLayout){.unit = fmax(0.8, fmin(width, height) / IMAGE_HEIGHT),
                                        .image = {0, 0, width, height}};
  double natural_width, natural_height, image_width, image_height;
  gst_cuda_matrix_layout_natural_size(subject, &natural_width, &natural_height);
  natural_image(subject, &image_width, &image_height);
  double unit = fmin(width / natural_width, height / natural_height);
  /* The natural size is rounded up to an even one, which is no reason to resample. */
  unit = unit > 1 && unit < 1.01 ? 1 : unit;

  Margins margins = margins_of(subject);
  GstCudaMatrixPictureLayout layout = {.unit = unit};
  layout.image = (GstCudaMatrixRect){
      .x = floor((width - natural_width * unit) / 2 + margins.left * unit),
      .y = floor((height - natural_height * unit) / 2 + margins.top * unit),
      .width = fmax(1, round(image_width * unit)),
      .height = fmax(1, round(image_height * unit)),
  };
  place_around_image(&layout, subject);
  return layout;
}

double gst_cuda_matrix_layout_x(const GstCudaMatrixPictureLayout *layout,
                                const GstCudaMatrixSubject *subject, double x) {
  return layout->image.x + (x + 0.5) * layout->image.width / subject->width;
}

double gst_cuda_matrix_layout_y(const GstCudaMatrixPictureLayout *layout,
                                const GstCudaMatrixSubject *subject, double y) {
  return layout->image.y + (y + 0.5) * layout->image.height / subject->height;
}

GstCudaMatrixRect gst_cuda_matrix_layout_box(const GstCudaMatrixPictureLayout *layout,
                                             const GstCudaMatrixSubject *subject,
                                             GstCudaMatrixRect cells) {
  return (GstCudaMatrixRect){gst_cuda_matrix_layout_x(layout, subject, cells.x - 0.5),
                             gst_cuda_matrix_layout_y(layout, subject, cells.y - 0.5),
                             cells.width * layout->image.width / subject->width,
                             cells.height * layout->image.height / subject->height};
}

/* Cairo takes 10 ms to stroke a noisy profile, whose thousands of segments all touch each other.
 * Here each pixel's ink follows from its distance to the nearest segment, and cairo only blends. */
#include "plugin/view/curve.h"

#include <math.h>

typedef struct {
  uint8_t *ink;
  int length, breadth;            /* along and across */
  size_t along_step, across_step; /* between neighbouring pixels */
  GstCudaMatrixPoint origin;      /* the centre of the first pixel */
  double reach;                   /* the distance at which the ink ends */
} Mask;

static int pixel_from(double position, int pixels) {
  return (int)CLAMP(ceil(position), 0, pixels);
}

static void ink_segment(const Mask *mask, GstCudaMatrixPoint from, GstCudaMatrixPoint to) {
  double along = from.along - mask->origin.along, across = from.across - mask->origin.across;
  double run = to.along - from.along, rise = to.across - from.across, reach = mask->reach;
  double length = sqrt(run * run + rise * rise);
  double cosine = length > 0 ? run / length : 1, sine = length > 0 ? rise / length : 0;
  int first = pixel_from(across + fmin(rise, 0) - reach, mask->breadth);
  int end = pixel_from(across + fmax(rise, 0) + reach, mask->breadth);
  int along_end = pixel_from(along + run + reach, mask->length);
  const size_t step = mask->across_step;
  for (int i = pixel_from(along - reach, mask->length); i < along_end; i++) {
    uint8_t *line = mask->ink + (size_t)i * mask->along_step;
    /* The pixel's place in the segment's own axes. */
    double ahead = (i - along) * cosine + (first - across) * sine;
    double aside = (first - across) * cosine - (i - along) * sine;
    for (int j = first; j < end; j++) {
      double distance = fabs(aside);
      if (ahead < 0 || ahead > length) {
        double beyond = ahead < 0 ? ahead : ahead - length;
        distance = sqrt(beyond * beyond + aside * aside);
      }
      int cover = (int)(UINT8_MAX * (reach - MIN(distance, reach)));
      uint8_t *ink = line + (size_t)j * step;
      *ink = (uint8_t)MAX(MIN(cover, UINT8_MAX), *ink);
      ahead += sine;
      aside += cosine;
    }
  }
}

/* Goes on from `last` through the points from `first` on that share a pixel, by their extremes
 * alone, which looks the same. Returns the index after them. */
static size_t ink_pixel(const Mask *mask, const GstCudaMatrixPoint *points, size_t first,
                        size_t count, GstCudaMatrixPoint *last) {
  size_t least = first, greatest = first, end = first + 1;
  double limit = floor(points[first].along) + 1;
  for (; end < count && !isnan(points[end].across) && points[end].along < limit; end++) {
    least = points[end].across < points[least].across ? end : least;
    greatest = points[end].across > points[greatest].across ? end : greatest;
  }
  GstCudaMatrixPoint earlier = points[MIN(least, greatest)], later = points[MAX(least, greatest)];
  ink_segment(mask, isnan(last->across) ? earlier : *last, earlier);
  if (least != greatest)
    ink_segment(mask, earlier, later);
  *last = later;
  return end;
}

void gst_cuda_matrix_curve_draw(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                                const GstCudaMatrixPoint *points, size_t count, bool upright,
                                uint32_t colour) {
  int width = (int)box.width, height = (int)box.height;
  cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_A8, width, height);
  uint8_t *ink = cairo_image_surface_get_data(surface);
  size_t stride = (size_t)cairo_image_surface_get_stride(surface);
  double reach = 0.5 + (count == 1 ? 3 : 0.8) * pen->unit;
  Mask mask = upright ? (Mask){ink, height, width, stride, 1, {box.y + 0.5, box.x + 0.5}, reach}
                      : (Mask){ink, width, height, 1, stride, {box.x + 0.5, box.y + 0.5}, reach};
  GstCudaMatrixPoint last = {0, NAN};
  for (size_t i = 0; ink && i < count;) {
    if (isnan(points[i].across))
      last = points[i++];
    else
      i = ink_pixel(&mask, points, i, count, &last);
  }
  cairo_surface_mark_dirty(surface);
  gst_cuda_matrix_pen_colour(pen, colour, 1);
  cairo_mask_surface(pen->cairo, surface, box.x, box.y);
  cairo_surface_destroy(surface);
}

uint32_t gst_cuda_matrix_trace_ink(int trace) {
  /* From Okabe and Ito's set, which readers with any colour vision tell apart. */
  static const uint32_t inks[GST_CUDA_MATRIX_MOST_TRACES] = {
      GST_CUDA_MATRIX_PLOT_INK, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9};
  return inks[trace];
}

void gst_cuda_matrix_legend_draw(const GstCudaMatrixPen *pen, GstCudaMatrixRect box, int trace,
                                 const char *name, uint32_t ink) {
  double unit = pen->unit, x = box.x + box.width + 14 * unit;
  double y = box.y + (trace + 0.5) * box.height / GST_CUDA_MATRIX_MOST_TRACES;
  gst_cuda_matrix_pen_fill(pen, (GstCudaMatrixRect){x, round(y - unit), 20 * unit, round(3 * unit)},
                           ink);
  gst_cuda_matrix_pen_text(pen, name,
                           (GstCudaMatrixText){.x = x + 28 * unit, .y = y, .room = 280 * unit});
}

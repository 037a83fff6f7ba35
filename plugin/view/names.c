#include "plugin/view/names.h"

#include <math.h>

/* Of the frame. The first few names are written whatever they cover. */
static const double most_covered = 0.15;
enum { FEW = 8 };

static GstCudaMatrixPen small_pen(const GstCudaMatrixNames *names) {
  return (GstCudaMatrixPen){names->pen.cairo, 0.85 * names->pen.unit};
}

static double padding(const GstCudaMatrixPen *pen) {
  return round(4 * pen->unit);
}

static bool is_full(const GstCudaMatrixNames *names) {
  GstCudaMatrixRect image = names->layout->image;
  return names->count == GST_CUDA_MATRIX_MOST_NAMES ||
         (names->count >= FEW && names->area > most_covered * image.width * image.height);
}

static GstCudaMatrixRect size_of(const GstCudaMatrixNames *names, const char *name) {
  GstCudaMatrixPen pen = small_pen(names);
  double width = gst_cuda_matrix_pen_text_width(&pen, name) + 2 * padding(&pen);
  return (GstCudaMatrixRect){.width = fmin(width, names->layout->image.width),
                             .height = round(22 * pen.unit)};
}

static bool overlap(GstCudaMatrixRect a, GstCudaMatrixRect b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

static bool write_at(GstCudaMatrixNames *names, const char *name, GstCudaMatrixRect label, double x,
                     double y) {
  GstCudaMatrixRect image = names->layout->image;
  label.x = round(CLAMP(x, image.x, image.x + image.width - label.width));
  label.y = round(y);
  if (label.y < image.y || label.y + label.height > image.y + image.height)
    return false;
  for (int i = 0; i < names->count; i++)
    if (overlap(label, names->taken[i]))
      return false;
  names->taken[names->count++] = label;
  names->area += label.width * label.height;

  GstCudaMatrixPen pen = small_pen(names);
  gst_cuda_matrix_pen_colour(&pen, 0, 0.55);
  cairo_rectangle(pen.cairo, label.x, label.y, label.width, label.height);
  cairo_fill(pen.cairo);
  gst_cuda_matrix_pen_text(&pen, name,
                           (GstCudaMatrixText){.x = label.x + padding(&pen),
                                               .y = label.y + label.height / 2,
                                               .room = label.width - padding(&pen),
                                               .colour = GST_CUDA_MATRIX_PAPER});
  return true;
}

void gst_cuda_matrix_names_add(GstCudaMatrixNames *names, const char *name, GstCudaMatrixRect box,
                               bool rectangle) {
  if (is_full(names))
    return;
  GstCudaMatrixRect image = names->layout->image, label = size_of(names, name);
  double gap = 2 * small_pen(names).unit;
  bool inside = rectangle && box.width > label.width + 2 * gap && box.height > 4 * label.height;
  if (names->crowded && !inside) {
    double middle = box.y + (box.height - label.height) / 2;
    write_at(names, name, label, box.x + (box.width - label.width) / 2,
             fmax(image.y, fmin(middle, image.y + image.height - label.height)));
    return;
  }
  double places[] = {inside ? box.y + gap : box.y - gap - label.height, box.y + box.height + gap,
                     box.y + gap};
  for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
    if (write_at(names, name, label, inside ? box.x + gap : box.x, places[i]))
      return;
}

bool gst_cuda_matrix_names_add_at(GstCudaMatrixNames *names, const char *name, double x, double y,
                                  bool above) {
  GstCudaMatrixRect image = names->layout->image;
  if (is_full(names) || !(x >= image.x && x <= image.x + image.width))
    return false;
  GstCudaMatrixRect label = size_of(names, name);
  return write_at(names, name, label, x - label.width / 2,
                  y - (above ? label.height + 3 * names->pen.unit : label.height / 2));
}

#include "plugin/view/overlay.h"

#include <math.h>

#include "plugin/results/declarations.h"
#include "plugin/view/outline.h"

enum { MOST_LABELS = 500, CROWD = 7 };

typedef struct {
  GstCudaMatrixPen pen;
  const GstCudaMatrixPictureLayout *layout;
  const GstCudaMatrixSubject *subject;
  GstCudaMatrixRect labels[MOST_LABELS];
  int n_labels;
  bool crowded; /* a name beside a region could be taken for its neighbour's */
} Drawing;

/* White on a dark edge shows on every colour. */
static void stroke_with_halo(const GstCudaMatrixPen *pen, uint32_t colour) {
  cairo_t *cairo = pen->cairo;
  cairo_save(cairo);
  cairo_set_line_cap(cairo, CAIRO_LINE_CAP_SQUARE);
  gst_cuda_matrix_pen_colour(pen, 0, 0.45);
  cairo_set_line_width(cairo, 3.5 * pen->unit);
  cairo_stroke_preserve(cairo);
  gst_cuda_matrix_pen_colour(pen, colour, 1);
  cairo_set_line_width(cairo, 1.6 * pen->unit);
  cairo_stroke(cairo);
  cairo_restore(cairo);
}

/* Makes cairo's coordinates the frame's, a cell's top left corner at its index. */
static void enter_frame(const Drawing *drawing) {
  GstCudaMatrixRect image = drawing->layout->image;
  cairo_save(drawing->pen.cairo);
  cairo_translate(drawing->pen.cairo, image.x, image.y);
  cairo_scale(drawing->pen.cairo, image.width / drawing->subject->width,
              image.height / drawing->subject->height);
}

static bool is_rectangle(const GstStructure *region) {
  return !gst_structure_has_field(region, "bitmap") && !gst_structure_has_field(region, "cells");
}

static GstCudaMatrixRect box_of(const GstStructure *region) {
  return (GstCudaMatrixRect){gst_cuda_matrix_structure_int(region, "x"),
                             gst_cuda_matrix_structure_int(region, "y"),
                             gst_cuda_matrix_structure_int(region, "width"),
                             gst_cuda_matrix_structure_int(region, "height")};
}

/* False for a region that has no box inside the frame, or that simply is the frame. */
static bool has_outline(const GstCudaMatrixSubject *subject, GstCudaMatrixRect box,
                        bool rectangle) {
  bool is_frame = box.width == subject->width && box.height == subject->height && rectangle;
  return !is_frame && box.x >= 0 && box.y >= 0 && box.width >= 1 && box.height >= 1 &&
         box.x + box.width <= subject->width && box.y + box.height <= subject->height;
}

static bool overlap(GstCudaMatrixRect a, GstCudaMatrixRect b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

static bool claim_room(Drawing *drawing, GstCudaMatrixRect label) {
  GstCudaMatrixRect image = drawing->layout->image;
  if (label.y < image.y || label.y + label.height > image.y + image.height)
    return false;
  for (int i = 0; i < drawing->n_labels; i++)
    if (overlap(label, drawing->labels[i]))
      return false;
  drawing->labels[drawing->n_labels++] = label;
  return true;
}

/* A name stands in a large rectangle's corner; else on its region in a crowd; else above or below
 * it. Where all of these are taken it is left out. */
static void draw_name(Drawing *drawing, const char *name, GstCudaMatrixRect cells, bool rectangle) {
  if (drawing->n_labels == MOST_LABELS)
    return;
  GstCudaMatrixPen pen = {drawing->pen.cairo, 0.85 * drawing->pen.unit};
  GstCudaMatrixRect image = drawing->layout->image;
  double left = gst_cuda_matrix_layout_x(drawing->layout, drawing->subject, cells.x - 0.5);
  double right =
      gst_cuda_matrix_layout_x(drawing->layout, drawing->subject, cells.x + cells.width - 0.5);
  double top = gst_cuda_matrix_layout_y(drawing->layout, drawing->subject, cells.y - 0.5);
  double bottom =
      gst_cuda_matrix_layout_y(drawing->layout, drawing->subject, cells.y + cells.height - 0.5);
  double pad = round(4 * pen.unit), height = round(22 * pen.unit), gap = 2 * pen.unit;
  double width = fmin(gst_cuda_matrix_pen_text_width(&pen, name) + 2 * pad, image.width);
  bool inside = rectangle && right - left > width + 2 * gap && bottom - top > 4 * height;
  bool centred = drawing->crowded && !inside;
  double x = inside ? left + gap : centred ? (left + right - width) / 2 : left;
  x = round(CLAMP(x, image.x, image.x + image.width - width));
  double middle = fmax(image.y, fmin((top + bottom - height) / 2, image.y + image.height - height));
  double places[] = {inside    ? top + gap
                     : centred ? middle
                               : top - gap - height,
                     bottom + gap, top + gap};
  for (size_t i = 0; i < (centred ? 1 : G_N_ELEMENTS(places)); i++) {
    GstCudaMatrixRect label = {x, round(places[i]), width, height};
    if (!claim_room(drawing, label))
      continue;
    gst_cuda_matrix_pen_colour(&pen, 0, 0.55);
    cairo_rectangle(pen.cairo, label.x, label.y, label.width, label.height);
    cairo_fill(pen.cairo);
    gst_cuda_matrix_pen_text(&pen, name,
                             (GstCudaMatrixText){.x = x + pad,
                                                 .y = label.y + height / 2,
                                                 .room = width - pad,
                                                 .colour = GST_CUDA_MATRIX_PAPER});
    return;
  }
}

/* `region` is NULL for a bare box. */
static void draw_outline(const Drawing *drawing, const GstStructure *region,
                         GstCudaMatrixRect box) {
  enter_frame(drawing);
  if (region)
    gst_cuda_matrix_outline_trace(drawing->pen.cairo, region, box);
  else
    cairo_rectangle(drawing->pen.cairo, box.x, box.y, box.width, box.height);
  cairo_restore(drawing->pen.cairo);
  stroke_with_halo(&drawing->pen, GST_CUDA_MATRIX_PAPER);
}

/* Those that have an outline. A name that two elements declare is taken once. */
static GPtrArray *declared_regions(const GstCudaMatrixSubject *subject, GHashTable *names) {
  GPtrArray *found = g_ptr_array_new();
  for (guint i = 0; i < subject->n_results; i++) {
    const GstCudaMatrixResults *results = &subject->results[i];
    const GValue *regions = gst_structure_get_value(results->table.declaration, "regions");
    for (guint r = 0; results->in_place && r < gst_cuda_matrix_array_size(regions); r++) {
      const GstStructure *region = gst_cuda_matrix_array_structure(regions, r);
      const gchar *name = gst_structure_get_string(region, "name");
      if (!name)
        continue;
      const GstStructure *namesake = g_hash_table_lookup(names, name);
      g_hash_table_insert(names, (gpointer)name, (gpointer)region);
      if (has_outline(subject, box_of(region), is_rectangle(region)) &&
          !(namesake && gst_structure_is_equal(namesake, region)))
        g_ptr_array_add(found, (gpointer)region);
    }
  }
  return found;
}

static void draw_declared(GstCudaMatrixOverlay *overlay, const GstCudaMatrixPictureLayout *layout,
                          const GstCudaMatrixSubject *subject) {
  g_autoptr(GPtrArray) regions = declared_regions(subject, overlay->names);
  if (regions->len == 0)
    return;
  overlay->surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, (int)layout->image.width,
                                                (int)layout->image.height);
  Drawing drawing = {
      .pen = {cairo_create(overlay->surface), layout->unit}, .layout = layout, .subject = subject};
  drawing.crowded = regions->len >= CROWD;
  cairo_translate(drawing.pen.cairo, -layout->image.x, -layout->image.y);
  for (guint i = 0; i < regions->len; i++)
    draw_outline(&drawing, regions->pdata[i], box_of(regions->pdata[i]));
  for (guint i = 0; i < regions->len; i++)
    draw_name(&drawing, gst_structure_get_string(regions->pdata[i], "name"),
              box_of(regions->pdata[i]), is_rectangle(regions->pdata[i]));
  cairo_destroy(drawing.pen.cairo);
}

static void forget_drawing(GstCudaMatrixOverlay *overlay) {
  g_clear_pointer(&overlay->surface, cairo_surface_destroy);
  g_clear_pointer(&overlay->names, g_hash_table_unref);
  g_clear_pointer(&overlay->key, g_free);
}

void gst_cuda_matrix_overlay_clear(GstCudaMatrixOverlay *overlay) {
  forget_drawing(overlay);
  g_value_unset(&overlay->declarations);
}

/* `names` points into the declarations, which the overlay keeps alive. */
static void update(GstCudaMatrixOverlay *overlay, const GstCudaMatrixPictureLayout *layout,
                   const GstCudaMatrixSubject *subject) {
  g_autoptr(GString) key = g_string_new(NULL);
  g_string_printf(key, "%d %d %a %a %a", subject->width, subject->height, layout->image.width,
                  layout->image.height, layout->unit);
  for (guint i = 0; i < subject->n_results; i++)
    if (subject->results[i].in_place)
      g_string_append_printf(key, " %p", (gpointer)subject->results[i].table.caps);
  if (!gst_cuda_matrix_declarations_follow(&overlay->declarations,
                                           gst_cuda_matrix_declarations_of(subject->buffer)) &&
      g_strcmp0(key->str, overlay->key) == 0)
    return;
  forget_drawing(overlay);
  overlay->key = g_strdup(key->str);
  overlay->names = g_hash_table_new(g_str_hash, g_str_equal);
  draw_declared(overlay, layout, subject);
}

/* The ellipse lies at two sigma, which makes its axes a beam's D4σ widths. */
static void draw_centroid(const Drawing *drawing, GstCudaMatrixRecord record) {
  cairo_t *cairo = drawing->pen.cairo;
  double x = gst_cuda_matrix_record_number(record, "centroid_x");
  double y = gst_cuda_matrix_record_number(record, "centroid_y");
  double major = 2 * gst_cuda_matrix_record_number(record, "sigma_major");
  double minor = 2 * gst_cuda_matrix_record_number(record, "sigma_minor");
  double angle = gst_cuda_matrix_record_number(record, "angle") * G_PI / 180;
  /* Negative weights can put either far outside, past cairo's fixed-point coordinates. */
  double width = drawing->subject->width, height = drawing->subject->height;
  if (!(x > -1 && x < width && y > -1 && y < height))
    return;
  enum { SEGMENTS = 72 };
  angle = isfinite(angle) ? angle : 0;
  for (int i = 0; minor <= major && major < 4 * (width + height) && i <= SEGMENTS; i++) {
    double along = major * cos(2 * G_PI * i / SEGMENTS),
           across = minor * sin(2 * G_PI * i / SEGMENTS);
    cairo_line_to(cairo,
                  gst_cuda_matrix_layout_x(drawing->layout, drawing->subject,
                                           x + along * cos(angle) - across * sin(angle)),
                  gst_cuda_matrix_layout_y(drawing->layout, drawing->subject,
                                           y + along * sin(angle) + across * cos(angle)));
  }
  double arm = 6 * drawing->pen.unit;
  x = gst_cuda_matrix_layout_x(drawing->layout, drawing->subject, x);
  y = gst_cuda_matrix_layout_y(drawing->layout, drawing->subject, y);
  cairo_move_to(cairo, x - arm, y);
  cairo_line_to(cairo, x + arm, y);
  cairo_move_to(cairo, x, y - arm);
  cairo_line_to(cairo, x, y + arm);
  uint32_t ink =
      drawing->subject->style->colours == GST_CUDA_MATRIX_COLOURS_INFERNO ? 0x4de1ff : 0xff5c8a;
  stroke_with_halo(&drawing->pen, drawing->subject->components.count > 1
                                      ? gst_cuda_matrix_record_ink(record, ink)
                                      : ink);
}

/* A region from a region-of-interest meta is known by its records alone, one for each colour. */
static void draw_undeclared(Drawing *drawing, GHashTable *declared,
                            const GstCudaMatrixResults *results) {
  CudaMatrixColumn names = cuda_matrix_table_column(&results->table, "region");
  const gchar *first_colour = NULL;
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       gst_cuda_matrix_records_next(&each);) {
    GstCudaMatrixRecord record = each.record;
    const gchar *name = cuda_matrix_column_get_string(&names, record.row);
    const gchar *colour = cuda_matrix_column_get_string(&each.components, record.row);
    first_colour = first_colour ? first_colour : colour;
    if (!name || colour != first_colour || g_hash_table_contains(declared, name))
      continue;
    GstCudaMatrixRect box = {gst_cuda_matrix_record_number(record, "x"),
                             gst_cuda_matrix_record_number(record, "y"),
                             gst_cuda_matrix_record_number(record, "width"),
                             gst_cuda_matrix_record_number(record, "height")};
    if (has_outline(drawing->subject, box, true)) {
      draw_outline(drawing, NULL, box);
      draw_name(drawing, name, box, true);
    }
  }
}

static void draw_records(Drawing *drawing, GHashTable *declared,
                         const GstCudaMatrixResults *results) {
  draw_undeclared(drawing, declared, results);
  CudaMatrixColumn centroids = cuda_matrix_table_column(&results->table, "centroid_x");
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       gst_cuda_matrix_records_next(&each);)
    if (cuda_matrix_column_has(&centroids, each.record.row))
      draw_centroid(drawing, each.record);
}

void gst_cuda_matrix_overlay_draw(GstCudaMatrixOverlay *overlay, const GstCudaMatrixPen *pen,
                                  const GstCudaMatrixPictureLayout *layout,
                                  const GstCudaMatrixSubject *subject) {
  if (subject->n_results == 0)
    return;
  update(overlay, layout, subject);
  GstCudaMatrixRect image = layout->image;
  cairo_save(pen->cairo);
  cairo_rectangle(pen->cairo, image.x, image.y, image.width, image.height);
  cairo_clip(pen->cairo);
  if (overlay->surface) {
    cairo_set_source_surface(pen->cairo, overlay->surface, image.x, image.y);
    cairo_paint(pen->cairo);
  }
  Drawing drawing = {.pen = *pen, .layout = layout, .subject = subject};
  for (guint i = 0; i < subject->n_results; i++)
    if (subject->results[i].in_place)
      draw_records(&drawing, overlay->names, &subject->results[i]);
  cairo_restore(pen->cairo);
}

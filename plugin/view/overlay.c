#include "plugin/view/overlay.h"

#include <math.h>

#include "plugin/results/reading.h"
#include "plugin/view/outline.h"

enum { MOST_LABELS = 500, CROWD = 7 };

typedef struct {
  CmPen pen;
  const CmPictureLayout *layout;
  const CmSubject *subject;
  CmRect labels[MOST_LABELS];
  int n_labels;
  bool crowded; /* a name beside a region could be taken for its neighbour's */
} Drawing;

/* White on a dark edge shows on every colour. */
static void stroke_with_halo(const CmPen *pen, uint32_t colour) {
  cairo_t *cairo = pen->cairo;
  cairo_save(cairo);
  cairo_set_line_cap(cairo, CAIRO_LINE_CAP_SQUARE);
  cm_pen_colour(pen, 0, 0.45);
  cairo_set_line_width(cairo, 3.5 * pen->unit);
  cairo_stroke_preserve(cairo);
  cm_pen_colour(pen, colour, 1);
  cairo_set_line_width(cairo, 1.6 * pen->unit);
  cairo_stroke(cairo);
  cairo_restore(cairo);
}

/* Makes cairo's coordinates the frame's, a cell's top left corner at its index. */
static void enter_frame(const Drawing *drawing) {
  CmRect image = drawing->layout->image;
  cairo_save(drawing->pen.cairo);
  cairo_translate(drawing->pen.cairo, image.x, image.y);
  cairo_scale(drawing->pen.cairo, image.width / drawing->subject->width,
              image.height / drawing->subject->height);
}

static bool is_rectangle(const GstStructure *region) {
  return !gst_structure_has_field(region, "bitmap") && !gst_structure_has_field(region, "cells");
}

/* False for a region that has no box inside the frame, or that simply is the frame. */
static bool read_box(const CmSubject *subject, const GstStructure *region, CmRect *box) {
  *box = (CmRect){gst_cuda_matrix_record_number(region, "x"),
                  gst_cuda_matrix_record_number(region, "y"),
                  gst_cuda_matrix_record_number(region, "width"),
                  gst_cuda_matrix_record_number(region, "height")};
  bool is_frame =
      box->width == subject->width && box->height == subject->height && is_rectangle(region);
  return !is_frame && box->x >= 0 && box->y >= 0 && box->width >= 1 && box->height >= 1 &&
         box->x + box->width <= subject->width && box->y + box->height <= subject->height;
}

static bool overlap(CmRect a, CmRect b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

static bool claim_room(Drawing *drawing, CmRect label) {
  CmRect image = drawing->layout->image;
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
static void draw_name(Drawing *drawing, const char *name, CmRect cells, bool rectangle) {
  if (drawing->n_labels == MOST_LABELS)
    return;
  CmPen pen = {drawing->pen.cairo, 0.85 * drawing->pen.unit};
  CmRect image = drawing->layout->image;
  double left = cm_layout_x(drawing->layout, drawing->subject, cells.x - 0.5);
  double right = cm_layout_x(drawing->layout, drawing->subject, cells.x + cells.width - 0.5);
  double top = cm_layout_y(drawing->layout, drawing->subject, cells.y - 0.5);
  double bottom = cm_layout_y(drawing->layout, drawing->subject, cells.y + cells.height - 0.5);
  double pad = round(4 * pen.unit), height = round(22 * pen.unit), gap = 2 * pen.unit;
  double width = fmin(cm_pen_text_width(&pen, name) + 2 * pad, image.width);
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
    CmRect label = {x, round(places[i]), width, height};
    if (!claim_room(drawing, label))
      continue;
    cm_pen_colour(&pen, 0, 0.55);
    cairo_rectangle(pen.cairo, label.x, label.y, label.width, label.height);
    cairo_fill(pen.cairo);
    cm_pen_text(
        &pen, name,
        (CmText){.x = x + pad, .y = label.y + height / 2, .room = width - pad, .colour = CM_PAPER});
    return;
  }
}

static void draw_outline(const Drawing *drawing, const GstStructure *region, CmRect box) {
  enter_frame(drawing);
  cm_outline_trace(drawing->pen.cairo, region, box);
  cairo_restore(drawing->pen.cairo);
  stroke_with_halo(&drawing->pen, CM_PAPER);
}

/* Those that have an outline. A name that two elements declare is taken once. */
static GPtrArray *declared_regions(const CmSubject *subject, GHashTable *names) {
  GPtrArray *found = g_ptr_array_new();
  for (guint i = 0; i < gst_cuda_matrix_array_size(subject->declarations); i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(subject->declarations, i);
    const GValue *regions = gst_structure_get_value(declaration, "regions");
    for (guint r = 0;
         cm_subject_is_declared_by(subject, declaration) && r < gst_cuda_matrix_array_size(regions);
         r++) {
      const GstStructure *region = gst_cuda_matrix_array_structure(regions, r);
      const gchar *name = gst_structure_get_string(region, "name");
      CmRect box;
      if (!name)
        continue;
      const GstStructure *namesake = g_hash_table_lookup(names, name);
      g_hash_table_insert(names, (gpointer)name, (gpointer)region);
      if (read_box(subject, region, &box) &&
          !(namesake && gst_structure_is_equal(namesake, region)))
        g_ptr_array_add(found, (gpointer)region);
    }
  }
  return found;
}

static void draw_declared(CmOverlay *overlay, const CmPictureLayout *layout,
                          const CmSubject *subject) {
  g_autoptr(GPtrArray) regions = declared_regions(subject, overlay->names);
  if (regions->len == 0)
    return;
  overlay->surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, (int)layout->image.width,
                                                (int)layout->image.height);
  Drawing drawing = {
      .pen = {cairo_create(overlay->surface), layout->unit}, .layout = layout, .subject = subject};
  drawing.crowded = regions->len >= CROWD;
  cairo_translate(drawing.pen.cairo, -layout->image.x, -layout->image.y);
  CmRect box;
  for (guint i = 0; i < regions->len; i++)
    if (read_box(subject, regions->pdata[i], &box))
      draw_outline(&drawing, regions->pdata[i], box);
  for (guint i = 0; i < regions->len; i++)
    if (read_box(subject, regions->pdata[i], &box))
      draw_name(&drawing, gst_structure_get_string(regions->pdata[i], "name"), box,
                is_rectangle(regions->pdata[i]));
  cairo_destroy(drawing.pen.cairo);
}

void cm_overlay_clear(CmOverlay *overlay) {
  g_clear_pointer(&overlay->surface, cairo_surface_destroy);
  g_clear_pointer(&overlay->names, g_hash_table_unref);
  g_clear_pointer(&overlay->key, g_free);
  g_value_unset(&overlay->declarations);
}

static void update(CmOverlay *overlay, const CmPictureLayout *layout, const CmSubject *subject) {
  g_autofree gchar *key =
      g_strdup_printf("%d %d %a %a %a %s", subject->width, subject->height, layout->image.width,
                      layout->image.height, layout->unit, GST_STR_NULL(subject->style->element));
  if (g_strcmp0(key, overlay->key) == 0 &&
      gst_cuda_matrix_same_declarations(subject->declarations, &overlay->declarations))
    return;
  cm_overlay_clear(overlay);
  overlay->key = g_steal_pointer(&key);
  overlay->names = g_hash_table_new(g_str_hash, g_str_equal);
  g_value_copy(subject->declarations, g_value_init(&overlay->declarations, GST_TYPE_ARRAY));
  CmSubject kept = *subject; /* so that `names` points into what the overlay holds */
  kept.declarations = &overlay->declarations;
  draw_declared(overlay, layout, &kept);
}

/* The ellipse lies at two sigma, which makes its axes a beam's D4σ widths. */
static void draw_centroid(const Drawing *drawing, const GstStructure *record) {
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
                  cm_layout_x(drawing->layout, drawing->subject,
                              x + along * cos(angle) - across * sin(angle)),
                  cm_layout_y(drawing->layout, drawing->subject,
                              y + along * sin(angle) + across * cos(angle)));
  }
  double arm = 6 * drawing->pen.unit;
  x = cm_layout_x(drawing->layout, drawing->subject, x);
  y = cm_layout_y(drawing->layout, drawing->subject, y);
  cairo_move_to(cairo, x - arm, y);
  cairo_line_to(cairo, x + arm, y);
  cairo_move_to(cairo, x, y - arm);
  cairo_line_to(cairo, x, y + arm);
  stroke_with_halo(&drawing->pen,
                   drawing->subject->style->colours == CM_COLOURS_INFERNO ? 0x4de1ff : 0xff5c8a);
}

static void draw_record(Drawing *drawing, GHashTable *declared, const GstStructure *record) {
  if (!cm_subject_is_measured_by(drawing->subject, record))
    return;
  /* A region from a region-of-interest meta is known by its record alone. */
  const gchar *name = gst_structure_get_string(record, "region");
  CmRect box;
  if (name && !g_hash_table_contains(declared, name) && read_box(drawing->subject, record, &box)) {
    draw_outline(drawing, record, box);
    draw_name(drawing, name, box, true);
  }
  draw_centroid(drawing, record);
}

void cm_overlay_draw(CmOverlay *overlay, const CmPen *pen, const CmPictureLayout *layout,
                     const CmSubject *subject) {
  if (!subject->declarations)
    return;
  update(overlay, layout, subject);
  CmRect image = layout->image;
  cairo_save(pen->cairo);
  cairo_rectangle(pen->cairo, image.x, image.y, image.width, image.height);
  cairo_clip(pen->cairo);
  if (overlay->surface) {
    cairo_set_source_surface(pen->cairo, overlay->surface, image.x, image.y);
    cairo_paint(pen->cairo);
  }
  Drawing drawing = {.pen = *pen, .layout = layout, .subject = subject};
  for (guint i = 0; i < gst_cuda_matrix_array_size(subject->records); i++)
    draw_record(&drawing, overlay->names, gst_cuda_matrix_array_structure(subject->records, i));
  cairo_restore(pen->cairo);
}

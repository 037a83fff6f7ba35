#include "plugin/view/overlay.h"

#include <math.h>

#include "plugin/results/declarations.h"
#include "plugin/view/fade.h"
#include "plugin/view/marks.h"
#include "plugin/view/outline.h"

enum { CROWD = 7 };
/* In units: rings thinner than the first are drawn together, in bands as wide as the second. */
enum { THINNEST_RING = 14, BAND = 48 };

typedef struct {
  GstCudaMatrixPen pen;
  const GstCudaMatrixPictureLayout *layout;
  const GstCudaMatrixSubject *subject;
} Drawing;

/* What has one outline and one name: a declared region, or a band of thin rings. */
typedef struct {
  const GstStructure *first, *last;
  bool is_round;
  GstCudaMatrixRound round;
} Shape;

/* Makes cairo's coordinates the frame's, a cell's top left corner at its index. */
static void enter_frame(const Drawing *drawing) {
  GstCudaMatrixRect image = drawing->layout->image;
  cairo_save(drawing->pen.cairo);
  cairo_translate(drawing->pen.cairo, image.x, image.y);
  cairo_scale(drawing->pen.cairo, image.width / drawing->subject->width,
              image.height / drawing->subject->height);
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

/* `shape` is NULL for a bare box. */
static void draw_outline(const Drawing *drawing, const Shape *shape, GstCudaMatrixRect box) {
  cairo_t *cairo = drawing->pen.cairo;
  enter_frame(drawing);
  if (!shape)
    cairo_rectangle(cairo, box.x, box.y, box.width, box.height);
  else if (!shape->is_round || !gst_cuda_matrix_outline_trace_round(cairo, &shape->round))
    gst_cuda_matrix_outline_trace(cairo, shape->first, box);
  cairo_restore(cairo);
  gst_cuda_matrix_pen_stroke_with_halo(&drawing->pen, GST_CUDA_MATRIX_PAPER);
}

static double units_of_a_cell(const Drawing *drawing) {
  return drawing->layout->image.width / drawing->subject->width / drawing->pen.unit;
}

/* Above a small one, which it would hide, and else on it, at the first of several angles that has
 * room. */
static void name_round(const Drawing *drawing, GstCudaMatrixNames *names, const char *name,
                       const GstCudaMatrixRound *round) {
  static const double along[] = {0.5, 0, 0.25, 0.75, 0.125, 0.375, 0.625, 0.875};
  double span = round->to - round->from, start = span < 360 ? round->from : 90;
  for (size_t i = 0; i < G_N_ELEMENTS(along); i++) {
    bool above = i == 0 && span >= 360 && round->radius * units_of_a_cell(drawing) < BAND;
    double radius = above ? round->radius : (round->inner + round->radius) / 2;
    double angle = (start + along[i] * span) * G_PI / 180;
    if (gst_cuda_matrix_names_add_at(names, name,
                                     gst_cuda_matrix_layout_x(drawing->layout, drawing->subject,
                                                              round->x + radius * cos(angle)),
                                     gst_cuda_matrix_layout_y(drawing->layout, drawing->subject,
                                                              round->y + radius * sin(angle)),
                                     above))
      return;
  }
}

static void name_shape(const Drawing *drawing, GstCudaMatrixNames *names, const Shape *shape) {
  g_autofree gchar *name = g_strjoin(
      " – ", gst_structure_get_string(shape->first, "name"),
      shape->last != shape->first ? gst_structure_get_string(shape->last, "name") : NULL, NULL);
  if (shape->is_round)
    name_round(drawing, names, name, &shape->round);
  else
    gst_cuda_matrix_names_add(
        names, name,
        gst_cuda_matrix_layout_box(drawing->layout, drawing->subject, box_of(shape->first)),
        gst_cuda_matrix_outline_is_rectangle(shape->first));
}

/* Adds a thin ring to the band that it lies around, if that is not yet wide enough. */
static bool joins_band(const Drawing *drawing, Shape *band, const Shape *ring) {
  const GstCudaMatrixRound *a = &band->round, *b = &ring->round;
  double units = units_of_a_cell(drawing);
  double widest = band->first == band->last ? THINNEST_RING : BAND;
  if (!band->is_round || !ring->is_round || a->x != b->x || a->y != b->y || a->from != b->from ||
      a->to != b->to || (b->radius - b->inner) * units >= THINNEST_RING ||
      (a->radius - a->inner) * units >= widest || fabs(b->inner - a->radius) * units > 1)
    return false;
  band->round.radius = b->radius;
  band->last = ring->last;
  return true;
}

/* Those that have an outline. A name that two elements declare is taken once. */
static GArray *declared_shapes(const Drawing *drawing, GHashTable *names) {
  const GstCudaMatrixSubject *subject = drawing->subject;
  GArray *found = g_array_new(FALSE, FALSE, sizeof(Shape));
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
      if (!has_outline(subject, box_of(region), gst_cuda_matrix_outline_is_rectangle(region)) ||
          gst_structure_has_field(region, "mosaic") ||
          (namesake && gst_structure_is_equal(namesake, region)))
        continue;
      Shape shape = {.first = region, .last = region};
      shape.is_round = gst_cuda_matrix_outline_get_round(region, &shape.round);
      if (found->len == 0 ||
          !joins_band(drawing, &g_array_index(found, Shape, found->len - 1), &shape))
        g_array_append_val(found, shape);
    }
  }
  return found;
}

static void draw_declared(GstCudaMatrixOverlay *overlay, const GstCudaMatrixPictureLayout *layout,
                          const GstCudaMatrixSubject *subject) {
  Drawing drawing = {{.unit = layout->unit}, layout, subject};
  g_autoptr(GArray) found = declared_shapes(&drawing, overlay->names);
  const Shape *shapes = (const Shape *)found->data;
  if (found->len == 0)
    return;
  overlay->surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, (int)layout->image.width,
                                                (int)layout->image.height);
  drawing.pen.cairo = cairo_create(overlay->surface);
  cairo_translate(drawing.pen.cairo, -layout->image.x, -layout->image.y);
  for (guint i = 0; i < found->len; i++)
    draw_outline(&drawing, &shapes[i], box_of(shapes[i].first));
  gst_cuda_matrix_fade_crowds(overlay->surface, layout->unit);
  GstCudaMatrixNames names = {drawing.pen, layout, .crowded = found->len >= CROWD};
  for (guint i = 0; i < found->len; i++)
    name_shape(&drawing, &names, &shapes[i]);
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

/* A region from a region-of-interest meta is known by its records alone, one for each colour. */
static void draw_undeclared(const Drawing *drawing, GstCudaMatrixNames *written,
                            GHashTable *declared, const GstCudaMatrixResults *results) {
  CudaMatrixColumn names = cuda_matrix_table_column(&results->table, "region");
  const gchar *first_colour = NULL;
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       names.validity && gst_cuda_matrix_records_next(&each);) {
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
      gst_cuda_matrix_names_add(
          written, name, gst_cuda_matrix_layout_box(drawing->layout, drawing->subject, box), true);
    }
  }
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
  Drawing drawing = {*pen, layout, subject};
  GstCudaMatrixNames names = {.pen = *pen, .layout = layout};
  for (guint i = 0; i < subject->n_results; i++) {
    if (subject->results[i].in_place) {
      draw_undeclared(&drawing, &names, overlay->names, &subject->results[i]);
      gst_cuda_matrix_draw_marks(&names, subject, &subject->results[i]);
    }
  }
  cairo_restore(pen->cairo);
}

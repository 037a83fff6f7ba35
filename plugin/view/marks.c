#include "plugin/view/marks.h"

#include <math.h>

#include "plugin/view/fade.h"

enum { MOST_NUMBERED = 100 };
enum { SMALLEST_BOX = 7, ROOM_FOR_NUMBER = 28 }; /* in units */

typedef struct {
  const GstCudaMatrixPen *pen;
  const GstCudaMatrixPictureLayout *layout;
  const GstCudaMatrixSubject *subject;
} Drawing;

/* In cells; the axes are half lengths. Without them there is only the centre. */
typedef struct {
  double x, y, major, minor, degrees;
} Ellipse;

static uint32_t ink_of(const Drawing *drawing, const GstCudaMatrixRecord *record) {
  const GstCudaMatrixSubject *subject = drawing->subject;
  uint32_t ink = subject->style->colours == GST_CUDA_MATRIX_COLOURS_INFERNO ? 0x4de1ff : 0xff5c8a;
  return record && subject->components.count > 1 ? gst_cuda_matrix_record_ink(*record, ink) : ink;
}

static void draw_ellipse(const Drawing *drawing, Ellipse ellipse, uint32_t ink) {
  enum { SEGMENTS = 72 };
  cairo_t *cairo = drawing->pen->cairo;
  /* Negative weights can put either far outside, past cairo's fixed-point coordinates. */
  double width = drawing->subject->width, height = drawing->subject->height;
  if (!(ellipse.x > -1 && ellipse.x < width && ellipse.y > -1 && ellipse.y < height))
    return;
  bool has_axes = ellipse.minor <= ellipse.major && ellipse.major < 4 * (width + height);
  double angle = isfinite(ellipse.degrees) ? ellipse.degrees * G_PI / 180 : 0;
  for (int i = 0; has_axes && i <= SEGMENTS; i++) {
    double along = ellipse.major * cos(2 * G_PI * i / SEGMENTS);
    double across = ellipse.minor * sin(2 * G_PI * i / SEGMENTS);
    cairo_line_to(cairo,
                  gst_cuda_matrix_layout_x(drawing->layout, drawing->subject,
                                           ellipse.x + along * cos(angle) - across * sin(angle)),
                  gst_cuda_matrix_layout_y(drawing->layout, drawing->subject,
                                           ellipse.y + along * sin(angle) + across * cos(angle)));
  }
  double arm = 6 * drawing->pen->unit;
  double x = gst_cuda_matrix_layout_x(drawing->layout, drawing->subject, ellipse.x);
  double y = gst_cuda_matrix_layout_y(drawing->layout, drawing->subject, ellipse.y);
  cairo_move_to(cairo, x - arm, y);
  cairo_line_to(cairo, x + arm, y);
  cairo_move_to(cairo, x, y - arm);
  cairo_line_to(cairo, x, y + arm);
  gst_cuda_matrix_pen_stroke_with_halo(drawing->pen, ink);
}

/* Both ellipses lie at two sigma, which makes their axes the D4σ widths. A beam's is free of the
 * background, so it is preferred. */
static void draw_spots(const Drawing *drawing, const GstCudaMatrixResults *results) {
  static const char *const fields[2][5] = {
      {"centroid_x", "centroid_y", "sigma_major", "sigma_minor", "angle"},
      {"beam_x", "beam_y", "beam_major", "beam_minor", "beam_angle"}};
  bool beams = cuda_matrix_table_column(&results->table, "beam_x").validity != NULL;
  const char *const *field = fields[beams];
  double to_half_axis = beams ? 0.5 : 2;
  CudaMatrixColumn centres = cuda_matrix_table_column(&results->table, field[0]);
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       gst_cuda_matrix_records_next(&each);) {
    GstCudaMatrixRecord record = each.record;
    if (cuda_matrix_column_has(&centres, record.row))
      draw_ellipse(drawing,
                   (Ellipse){gst_cuda_matrix_record_number(record, field[0]),
                             gst_cuda_matrix_record_number(record, field[1]),
                             gst_cuda_matrix_record_number(record, field[2]) * to_half_axis,
                             gst_cuda_matrix_record_number(record, field[3]) * to_half_axis,
                             gst_cuda_matrix_record_number(record, field[4])},
                   ink_of(drawing, &record));
  }
}

typedef struct {
  CudaMatrixColumn number, x, y, width, height;
} Objects;

/* Just outside the object's cells, and large enough to be seen. In pixels. */
static GstCudaMatrixRect box_around(const Drawing *drawing, const Objects *objects, gint64 row) {
  GstCudaMatrixRect box = gst_cuda_matrix_layout_box(
      drawing->layout, drawing->subject,
      (GstCudaMatrixRect){cuda_matrix_column_get_double(&objects->x, row),
                          cuda_matrix_column_get_double(&objects->y, row),
                          cuda_matrix_column_get_double(&objects->width, row),
                          cuda_matrix_column_get_double(&objects->height, row)});
  double least = SMALLEST_BOX * drawing->pen->unit;
  double width = MAX(box.width, least), height = MAX(box.height, least);
  return (GstCudaMatrixRect){box.x - (width - box.width) / 2, box.y - (height - box.height) / 2,
                             width, height};
}

/* There may be millions, which cairo would take minutes to stroke. */
static void ink_box(cairo_surface_t *mask, GstCudaMatrixRect box, int line) {
  uint8_t *ink = cairo_image_surface_get_data(mask);
  int width = cairo_image_surface_get_width(mask), height = cairo_image_surface_get_height(mask);
  size_t stride = (size_t)cairo_image_surface_get_stride(mask);
  if (!ink || !isfinite(box.x + box.y + box.width + box.height))
    return;
  int left = (int)CLAMP(box.x + 0.5, 0, width),
      right = (int)CLAMP(box.x + box.width + 0.5, left, width);
  int top = (int)CLAMP(box.y + 0.5, 0, height),
      bottom = (int)CLAMP(box.y + box.height + 0.5, top, height);
  int first = MAX(left - line, 0), end = MIN(right + line, width);
  for (int y = MAX(top - line, 0); y < MIN(bottom + line, height); y++) {
    uint8_t *row = ink + (size_t)y * stride;
    memset(row + first, UINT8_MAX, (size_t)((y < top || y >= bottom ? right : left) - first));
    memset(row + right, UINT8_MAX, (size_t)(end - right));
  }
}

static void draw_objects(const Drawing *drawing, GstCudaMatrixNames *names,
                         const GstCudaMatrixResults *results) {
  const CudaMatrixTable *table = &results->table;
  Objects objects = {cuda_matrix_table_column(table, "object"),
                     cuda_matrix_table_column(table, "x"), cuda_matrix_table_column(table, "y"),
                     cuda_matrix_table_column(table, "width"),
                     cuda_matrix_table_column(table, "height")};
  GstCudaMatrixRect image = drawing->layout->image;
  cairo_surface_t *mask =
      cairo_image_surface_create(CAIRO_FORMAT_A8, (int)image.width, (int)image.height);
  int line = (int)fmax(1, round(1.4 * drawing->pen->unit));
  gint64 count = 0;
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       gst_cuda_matrix_records_next(&each);) {
    if (!cuda_matrix_column_has(&objects.number, each.record.row))
      continue;
    GstCudaMatrixRect box = box_around(drawing, &objects, each.record.row);
    ink_box(mask, (GstCudaMatrixRect){box.x - image.x, box.y - image.y, box.width, box.height},
            line);
    count++;
  }
  cairo_surface_mark_dirty(mask);
  gst_cuda_matrix_fade_crowds(mask, drawing->pen->unit);
  gst_cuda_matrix_pen_colour(drawing->pen, ink_of(drawing, NULL), 1);
  cairo_mask_surface(drawing->pen->cairo, mask, image.x, image.y);
  cairo_surface_destroy(mask);

  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       count <= MOST_NUMBERED && gst_cuda_matrix_records_next(&each);) {
    gint64 number;
    if (!cuda_matrix_column_get_int64(&objects.number, each.record.row, &number))
      continue;
    g_autofree gchar *name = g_strdup_printf("%" G_GINT64_FORMAT, number);
    GstCudaMatrixRect box = box_around(drawing, &objects, each.record.row);
    bool above = fmin(box.width, box.height) < ROOM_FOR_NUMBER * drawing->pen->unit;
    if (!gst_cuda_matrix_names_add_at(names, name, box.x + box.width / 2,
                                      box.y + (above ? 0 : box.height / 2), above))
      gst_cuda_matrix_names_add(names, name, box, false);
  }
}

void gst_cuda_matrix_draw_marks(GstCudaMatrixNames *names, const GstCudaMatrixSubject *subject,
                                const GstCudaMatrixResults *results) {
  Drawing drawing = {&names->pen, names->layout, subject};
  Ellipse centre = {.major = NAN};
  if (gst_structure_get(results->table.declaration, "center-x", G_TYPE_DOUBLE, &centre.x,
                        "center-y", G_TYPE_DOUBLE, &centre.y, NULL))
    draw_ellipse(&drawing, centre, ink_of(&drawing, NULL));
  else if (cuda_matrix_table_column(&results->table, "object").validity)
    draw_objects(&drawing, names, results);
  else
    draw_spots(&drawing, results);
}

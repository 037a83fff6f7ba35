/* Numbers are big-endian. ImageJ counts coordinates from a cell's corner, but a point's from its
 * centre. */
#include "plugin/files/roi_record.h"

#include <math.h>
#include <string.h>

typedef GstCudaMatrixRoiRecord Record;

enum {
  VERSION_AT = 4,
  KIND_AT = 6,
  TOP_AT = 8,
  LEFT_AT = 10,
  BOTTOM_AT = 12,
  RIGHT_AT = 14,
  COUNT_AT = 16,
  LARGE_COUNT_AT = 18, /* or a box of four floats */
  PATH_LENGTH_AT = 36,
  OPTIONS_AT = 50,
  CORNER_AT = 54,
  SECOND_HEADER_AT = 60,
  HEADER_SIZE = 64,
  NAME_AT = 16, /* in the second header */
  NAME_LENGTH_AT = 20,
};

enum { POLYGON, RECTANGLE, OVAL, LINE, FREE_LINE, POLYLINE, FREEHAND = 7, TRACED, ANGLE, POINTS };
enum { SPLINE = 1, SUBPIXEL = 128 };
enum { MOVE, LINE_TO, QUADRATIC, CUBIC, CLOSE }; /* the steps of a composite's path */
enum { FIRST_FLOAT_VERTICES = 222, FIRST_FLOAT_BOXES = 223 /* versions */ };
enum { CURVE_STEPS = 64, MOST_VERTICES = 1 << 22, LONGEST_NAME = 1024 };

static guint32 bits_at(Record record, gint64 at, gint size) {
  guint32 bits = 0;
  for (gint i = 0; i < size; i++)
    bits = bits << 8 | record.bytes[at + i];
  return bits;
}

/* ImageJ takes what would lie far below 0 for a coordinate above 32,767. */
static gint64 short_at(Record record, gint64 at) {
  gint64 value = bits_at(record, at, 2);
  return value - 65536 >= -5000 ? value - 65536 : value;
}

static gint64 int_at(Record record, gint64 at) {
  return (gint32)bits_at(record, at, 4);
}

static gdouble float_at(Record record, gint64 at) {
  guint32 bits = bits_at(record, at, 4);
  gfloat value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static gboolean has_floats(Record record, gint64 first_version) {
  return (short_at(record, OPTIONS_AT) & SUBPIXEL) && short_at(record, VERSION_AT) >= first_version;
}

static gboolean is_damaged(CmStatus *status) {
  return cm_fail(status, CM_ERROR_INPUT, "it is truncated or damaged");
}

static gboolean is_in_reach(gdouble x, gdouble y) {
  return fabs(x) <= CM_CANVAS_REACH && fabs(y) <= CM_CANVAS_REACH;
}

static gboolean draw_box(Record record, CmCanvas *canvas, CmStatus *status) {
  CmBox box = {.x = short_at(record, LEFT_AT), .y = short_at(record, TOP_AT)};
  box.width = short_at(record, RIGHT_AT) - box.x;
  box.height = short_at(record, BOTTOM_AT) - box.y;
  if (has_floats(record, FIRST_FLOAT_BOXES)) {
    gdouble f[4];
    for (gint64 i = 0; i < 4; i++)
      f[i] = float_at(record, LARGE_COUNT_AT + 4 * i);
    if (!is_in_reach(f[0], f[1]) || !is_in_reach(f[2], f[3]))
      return is_damaged(status);
    box = (CmBox){(gint64)f[0], (gint64)f[1], (gint64)ceil(f[2]), (gint64)ceil(f[3])};
  }
  if (box.width < 0 || box.height < 0)
    return is_damaged(status);
  box.width = MAX(box.width, 1);
  box.height = MAX(box.height, 1);
  gint64 corner = record.bytes[KIND_AT] == OVAL ? G_MAXINT64 : MAX(short_at(record, CORNER_AT), 0);
  return cm_draw_box(canvas, box, MIN(corner, box.width), MIN(corner, box.height), status);
}

static gboolean read_vertices(Record record, GArray *vertices, CmStatus *status) {
  gint64 count = bits_at(record, COUNT_AT, 2);
  gboolean floats = has_floats(record, FIRST_FLOAT_VERTICES);
  count = count ? count : int_at(record, LARGE_COUNT_AT);
  if (count <= 0 || HEADER_SIZE + count * (floats ? 12 : 4) > record.size)
    return is_damaged(status);
  for (gint64 i = 0; i < count; i++) {
    CmVertex vertex = {
        (gdouble)(short_at(record, LEFT_AT) + MAX(short_at(record, HEADER_SIZE + 2 * i), 0)),
        (gdouble)(short_at(record, TOP_AT) +
                  MAX(short_at(record, HEADER_SIZE + 2 * (count + i)), 0))};
    if (floats)
      vertex = (CmVertex){float_at(record, HEADER_SIZE + 4 * (count + i)),
                          float_at(record, HEADER_SIZE + 4 * (2 * count + i))};
    if (!is_in_reach(vertex.x, vertex.y))
      return is_damaged(status);
    g_array_append_val(vertices, vertex);
  }
  return TRUE;
}

/* A Bézier curve from the first of `controls` to the one at `degree`, by de Casteljau's rule. */
static void add_curve(GArray *vertices, const CmVertex controls[4], gint degree) {
  gint steps = degree > 1 ? CURVE_STEPS : 1;
  for (gint step = 1; step <= steps; step++) {
    CmVertex p[4];
    gdouble t = (gdouble)step / steps;
    memcpy(p, controls, sizeof p);
    for (gint left = degree; left > 0; left--) {
      for (gint i = 0; i < left; i++)
        p[i] = (CmVertex){(1 - t) * p[i].x + t * p[i + 1].x, (1 - t) * p[i].y + t * p[i + 1].y};
    }
    g_array_append_val(vertices, p[0]);
  }
}

/* Floats: each step's kind, and then its points. */
static gboolean read_path(Record record, GArray *vertices, CmStatus *status) {
  static const gint points_of[] = {[MOVE] = 1, [LINE_TO] = 1, [QUADRATIC] = 2, [CUBIC] = 3, 0};
  const CmVertex gap = {NAN, NAN};
  CmVertex start = {0}, controls[4] = {{0}};
  gint64 end = HEADER_SIZE + 4 * int_at(record, PATH_LENGTH_AT);
  if (end > record.size || float_at(record, HEADER_SIZE) != MOVE)
    return is_damaged(status);
  for (gint64 at = HEADER_SIZE; at < end;) {
    gdouble kind = float_at(record, at);
    if (!(kind >= MOVE && kind <= CLOSE) || at + 4 + INT64_C(8) * points_of[(gint)kind] > end)
      return is_damaged(status);
    gint step = (gint)kind, points = points_of[step];
    at += 4;
    for (gint i = 1; i <= points; i++, at += 8) {
      controls[i] = (CmVertex){float_at(record, at), float_at(record, at + 4)};
      if (!is_in_reach(controls[i].x, controls[i].y))
        return is_damaged(status);
    }
    if (step == MOVE || step == CLOSE) {
      controls[0] = start = step == MOVE ? controls[1] : start;
      g_array_append_vals(vertices, ((CmVertex[]){gap, start}), 2);
    } else {
      add_curve(vertices, controls, points);
      controls[0] = controls[points];
    }
    if (vertices->len > MOST_VERTICES)
      return cm_fail(status, CM_ERROR_INPUT, "it has more vertices than the limit of %d",
                     MOST_VERTICES);
  }
  return TRUE;
}

static gboolean fill(GArray *outline, CmCanvas *canvas, CmStatus *status) {
  CmVertex *vertices = (CmVertex *)outline->data;
  for (guint i = 0; i < outline->len; i++)
    vertices[i] = (CmVertex){vertices[i].x - 0.5, vertices[i].y - 0.5};
  return cm_draw_polygon(canvas, vertices, outline->len, CM_TIES_BOTTOM_RIGHT, status);
}

gboolean gst_cuda_matrix_roi_record_draw(Record record, CmCanvas *canvas, CmStatus *status) {
  if (record.size < 4 || memcmp(record.bytes, GST_CUDA_MATRIX_ROI_MAGIC, 4) != 0)
    return cm_fail(status, CM_ERROR_INPUT, "it is not an ImageJ ROI");
  if (record.size < HEADER_SIZE)
    return is_damaged(status);
  g_autoptr(GArray) vertices = g_array_new(FALSE, FALSE, sizeof(CmVertex));
  if (int_at(record, PATH_LENGTH_AT) > 0)
    return read_path(record, vertices, status) && fill(vertices, canvas, status);
  switch (record.bytes[KIND_AT]) {
  case RECTANGLE:
  case OVAL:
    return draw_box(record, canvas, status);
  case POINTS:
    return read_vertices(record, vertices, status) &&
           cm_draw_points(canvas, (CmVertex *)vertices->data, vertices->len, status);
  case POLYGON:
  case FREEHAND:
  case TRACED:
    if (short_at(record, OPTIONS_AT) & SPLINE)
      return cm_fail(status, CM_ERROR_INPUT,
                     "this ImageJ ROI is a spline, of which the file has only the handles; make it "
                     "a polygon with Edit > Selection > Interpolate");
    return read_vertices(record, vertices, status) && fill(vertices, canvas, status);
  case LINE:
  case FREE_LINE:
  case POLYLINE:
  case ANGLE:
    return cm_fail(status, CM_ERROR_INPUT,
                   "this ImageJ ROI is a line, which has no area; give it one with Edit > "
                   "Selection > Line to Area");
  default:
    return cm_fail(status, CM_ERROR_INPUT, "this ImageJ ROI is of the unknown type %d",
                   record.bytes[KIND_AT]);
  }
}

gchar *gst_cuda_matrix_roi_record_name(Record record) {
  gint64 header = record.size >= HEADER_SIZE ? int_at(record, SECOND_HEADER_AT) : 0;
  if (header <= 0 || header + NAME_LENGTH_AT + 4 > record.size)
    return NULL;
  gint64 at = int_at(record, header + NAME_AT), length = int_at(record, header + NAME_LENGTH_AT);
  if (at <= 0 || length <= 0 || length > LONGEST_NAME || at + 2 * length > record.size)
    return NULL;
  return g_convert((const gchar *)record.bytes + at, 2 * length, "UTF-8", "UTF-16BE", NULL, NULL,
                   NULL);
}

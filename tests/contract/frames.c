#include "tests/contract/frames.h"

#include <glib/gstdio.h>
#include <gst/video/video.h>
#include <string.h>

static gchar *scratch, *source;

Matrix *matrix_new(gint width, gint height) {
  Matrix *matrix = g_malloc(sizeof(Matrix) + sizeof(gint) * width * height);
  *matrix = (Matrix){width, height};
  return matrix;
}

Matrix *matrix_of_frame(guint64 number, Shape shape) {
  Matrix *matrix = matrix_new(shape.width, shape.height);
  for (gint i = 0; i < shape.width * shape.height; i++) {
    guint64 mixed = (number << 32 | (guint64)i) * 0x9e3779b97f4a7c15U;
    matrix->cells[i] = (gint)(((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 40) % 200);
  }
  return matrix;
}

static guint8 *row_of(GstBuffer *buffer, const GstMapInfo *map, Shape shape, gint y) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  gsize row = (gsize)shape.width * shape.cell_size;
  gsize at = meta ? meta->offset[0] + (gsize)y * meta->stride[0] : y * row;
  g_assert_cmpuint(at + row, <=, map->size);
  return map->data + at;
}

Matrix *matrix_in_buffer(GstBuffer *buffer, Shape shape) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return NULL;
  Matrix *matrix = matrix_new(shape.width, shape.height);
  for (gint y = 0; y < shape.height; y++) {
    const guint8 *row = row_of(buffer, &map, shape, y);
    for (gint x = 0; x < shape.width; x++)
      CELL(matrix, x, y) = shape.cell_size == 1 ? row[x] : row[2 * x] | row[2 * x + 1] << 8;
  }
  gst_buffer_unmap(buffer, &map);
  return matrix;
}

gboolean matrix_equal(const Matrix *a, const Matrix *b) {
  return a->width == b->width && a->height == b->height &&
         memcmp(a->cells, b->cells, sizeof(gint) * a->width * a->height) == 0;
}

gsize shape_size(Shape shape) {
  return (gsize)shape.width * shape.height * shape.cell_size;
}

GstCaps *shape_to_caps(Shape shape) {
  return gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                             shape.cell_size == 1 ? "GRAY8" : "GRAY16_LE", "width", G_TYPE_INT,
                             shape.width, "height", G_TYPE_INT, shape.height, "framerate",
                             GST_TYPE_FRACTION, (gint)(GST_SECOND / FRAME_TIME), 1, NULL);
}

Shape shape_from_caps(const GstCaps *caps) {
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  gboolean narrow = g_strcmp0(gst_structure_get_string(structure, "format"), "GRAY8") == 0 ||
                    g_strcmp0(gst_structure_get_string(structure, "type"), "uint8") == 0;
  Shape shape = {.cell_size = narrow ? 1 : 2};
  gst_structure_get_int(structure, "width", &shape.width);
  gst_structure_get_int(structure, "height", &shape.height);
  return shape;
}

void frame_paint(GstBuffer *buffer, guint64 number, Shape shape) {
  g_autoptr(Matrix) matrix = matrix_of_frame(number, shape);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_WRITE));
  for (gint y = 0; y < shape.height; y++) {
    guint8 *row = row_of(buffer, &map, shape, y);
    memset(row, 0, (gsize)shape.width * shape.cell_size);
    for (gint x = 0; x < shape.width; x++)
      row[x * shape.cell_size] = (guint8)CELL(matrix, x, y);
  }
  gst_buffer_unmap(buffer, &map);
  GST_BUFFER_PTS(buffer) = number * FRAME_TIME;
  GST_BUFFER_DURATION(buffer) = FRAME_TIME;
  GST_BUFFER_OFFSET(buffer) = number;
  GST_BUFFER_OFFSET_END(buffer) = number + 1;
}

const gchar *stored_frames_source(void) {
  if (source)
    return source;
  const Shape shape = USUAL_SHAPE;
  gsize size = shape_size(shape);
  g_autofree gchar *bytes = g_malloc(size * STORED_FRAMES);
  g_autofree gchar *path = scratch_path("frames.raw");
  g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(NULL, size, NULL);
  for (guint number = 0; number < STORED_FRAMES; number++) {
    frame_paint(buffer, number, shape);
    gst_buffer_extract(buffer, 0, bytes + number * size, size);
  }
  g_assert_true(g_file_set_contents(path, bytes, (gssize)(size * STORED_FRAMES), NULL));
  source = g_strdup_printf(
      "matrixfilesrc name=source location=\"%s\" type=uint16 width=%d height=%d framerate=%d/1",
      path, shape.width, shape.height, (gint)(GST_SECOND / FRAME_TIME));
  return source;
}

gchar *scratch_path(const gchar *name) {
  if (!scratch)
    scratch = g_dir_make_tmp("cudamatrix-XXXXXX", NULL);
  g_assert_nonnull(scratch);
  return g_build_filename(scratch, name, NULL);
}

void remove_scratch(void) {
  if (!scratch)
    return;
  g_autoptr(GDir) directory = g_dir_open(scratch, 0, NULL);
  for (const gchar *name; (name = g_dir_read_name(directory));) {
    g_autofree gchar *path = scratch_path(name);
    g_remove(path);
  }
  g_rmdir(scratch);
  g_clear_pointer(&scratch, g_free);
  g_clear_pointer(&source, g_free);
}

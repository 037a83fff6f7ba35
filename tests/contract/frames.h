/* The frames that the cases feed in: every cell follows from the frame's number and its place. */
#pragma once

#include <gst/gst.h>

#define FRAME_TIME (GST_SECOND / 500)

/* Widths are multiples of four, so that rows are packed as video and as matrices. */
typedef struct {
  gint width, height;
  gint cell_size; /* 1 or 2 */
} Shape;

#define USUAL_SHAPE ((Shape){16, 16, 2})

typedef struct {
  gint width, height;
  gint cells[];
} Matrix;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matrix, g_free)

#define CELL(matrix, x, y) ((matrix)->cells[(y) * (matrix)->width + (x)])

Matrix *matrix_new(gint width, gint height);
/* Its values are below 200. */
Matrix *matrix_of_frame(guint64 number, Shape shape);
/* NULL where the buffer cannot be mapped. */
Matrix *matrix_in_buffer(GstBuffer *buffer, Shape shape);
gboolean matrix_equal(const Matrix *a, const Matrix *b);

gsize shape_size(Shape shape);
GstCaps *shape_to_caps(Shape shape);
Shape shape_from_caps(const GstCaps *caps);

/* Writes the cells, the times and the offsets of a frame. */
void frame_paint(GstBuffer *buffer, guint64 number, Shape shape);

/* The description of a matrixfilesrc that reads STORED_FRAMES frames of the usual shape. */
enum { STORED_FRAMES = 400 };
const gchar *stored_frames_source(void);

/* A path in a directory that lasts until remove_scratch(). */
gchar *scratch_path(const gchar *name);
void remove_scratch(void);

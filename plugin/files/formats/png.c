/* PNG through libpng, with values as stored: no gamma and no scaling. */
#include <string.h>

#include "plugin/files/formats/inflate.h"
#include "plugin/files/formats/palette.h"

static gboolean recognises(const guint8 *head, gsize size) {
  return size >= 6 && memcmp(head, "\x89PNG\r\n", 6) == 0;
}

#ifdef HAVE_PNG
#include <png.h>

enum { ANIMATION_CHUNK = 0x6163544C /* acTL */ };

typedef struct {
  GstCudaMatrixInput *input;
  gint64 offset;
  png_structp png;
  png_infop info;
  gboolean animated;
  GError *error; /* why libpng jumped back */
} State;

static void on_error(png_structp png, png_const_charp message) {
  State *state = png_get_error_ptr(png);
  if (!state->error)
    gst_cuda_matrix_input_fail(state->input, &state->error, "its PNG data is damaged: %s", message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {}

static void on_read(png_structp png, png_bytep data, size_t size) {
  State *state = png_get_io_ptr(png);
  if (!gst_cuda_matrix_input_read(state->input, state->offset, data, size, &state->error))
    png_longjmp(png, 1);
  state->offset += (gint64)size;
  state->animated |= png_get_io_chunk_type(png) == ANIMATION_CHUNK;
}

static gboolean pass_error(State *state, GError **error) {
  g_propagate_error(error, g_steal_pointer(&state->error));
  return FALSE;
}

static void clear(gpointer data) {
  State *state = data;
  png_destroy_read_struct(&state->png, &state->info, NULL);
}

static gboolean read_header(State *state, GError **error) {
  clear(state);
  state->offset = 0;
  state->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, state, on_error, on_warning);
  state->info = png_create_info_struct(state->png);
  if (!state->info)
    return gst_cuda_matrix_input_fail(state->input, error, "libpng could not start");
  if (setjmp(png_jmpbuf(state->png)))
    return pass_error(state, error);
  png_set_read_fn(state->png, state, on_read);
  png_set_user_limits(state->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_keep_unknown_chunks(state->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(state->png, state->info);
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  state->input = &reader->input;
  if (reader->n_runs > 0)
    return TRUE;
  if (!read_header(state, error))
    return FALSE;
  gint colour = png_get_color_type(state->png, state->info);
  gint depth = png_get_bit_depth(state->png, state->info);
  GstCudaMatrixShape shape = {depth > 8 ? CM_UINT16 : CM_UINT8,
                              png_get_image_width(state->png, state->info),
                              png_get_image_height(state->png, state->info)};
  gboolean is_indexed = colour == PNG_COLOR_TYPE_PALETTE;
  GstCudaMatrixPlanes planes = {
      .shape = shape,
      .n_axes = 1,
      .axes = {{GST_CUDA_MATRIX_AXIS_CHANNEL,
                is_indexed ? gst_cuda_matrix_palette_channels(reader) : 1}},
      .n_samples = png_get_channels(state->png, state->info),
      .n_alpha = (colour & PNG_COLOR_MASK_ALPHA) != 0};
  if (state->animated)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "it is an animated PNG; save its frames as a TIFF or .npy stack");
  if (shape.width * shape.height / 8 / GST_CUDA_MATRIX_MAX_DEFLATE_RATIO * depth *
          planes.n_samples >
      gst_cuda_matrix_input_size(&reader->input))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "it is truncated: it is too short for %" G_GINT64_FORMAT
                                       "x%" G_GINT64_FORMAT " pixels",
                                       shape.width, shape.height);
  if (!gst_cuda_matrix_begin_planes(reader, &planes, error))
    return FALSE;
  reader->facts.channel_names = gst_cuda_matrix_colour_names(colour & PNG_COLOR_MASK_COLOR);
  return TRUE;
}

static void read_rows(const State *state, const GstCudaMatrixPlanes *planes, guint8 *data) {
  const GstCudaMatrixShape *shape = &planes->shape;
  png_set_packing(state->png);
  if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
    png_set_swap(state->png);
  gint n_passes = png_set_interlace_handling(state->png);
  png_read_update_info(state->png, state->info);
  gint64 stride = shape->width * cm_type_size(shape->type) * planes->n_samples;
  if (png_get_rowbytes(state->png, state->info) != (gsize)stride ||
      png_get_image_height(state->png, state->info) != shape->height)
    png_error(state->png, "it changed while it was being read");
  for (gint pass = 0; pass < n_passes; pass++) {
    for (gint64 y = 0; y < shape->height; y++)
      png_read_row(state->png, data + y * stride, NULL);
  }
}

static void apply_palette(const GstCudaMatrixReader *reader, gpointer data) {
  const State *state = reader->state;
  guint16 colours[GST_CUDA_MATRIX_N_COLOURS][PNG_MAX_PALETTE_LENGTH] = {0};
  png_colorp entries = NULL;
  gint count = 0;
  png_get_PLTE(state->png, state->info, &entries, &count);
  for (gint i = 0; i < count; i++) {
    colours[0][i] = entries[i].red;
    colours[1][i] = entries[i].green;
    colours[2][i] = entries[i].blue;
  }
  GstCudaMatrixPalette palette = {{colours[0], colours[1], colours[2]}, PNG_MAX_PALETTE_LENGTH, 0};
  gst_cuda_matrix_palette_apply(reader, &palette, data);
}

static gboolean read_frame(GstCudaMatrixReader *reader, gint64 index, gpointer data,
                           GError **error) {
  State *state = reader->state;
  if (!read_header(state, error)) /* again, as libpng cannot go back after a seek */
    return FALSE;
  if (setjmp(png_jmpbuf(state->png)))
    return pass_error(state, error);
  read_rows(state, &reader->planes, data);
  if (png_get_color_type(state->png, state->info) == PNG_COLOR_TYPE_PALETTE &&
      reader->shape.type == CM_UINT8)
    apply_palette(reader, data);
  return TRUE;
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_png_format = {
    .name = "PNG",
    .recognises = recognises,
    .has_signature = TRUE,
#ifdef HAVE_PNG
    .state_size = sizeof(State),
    .next = next,
    .read = read_frame,
    .clear = clear,
#endif
};

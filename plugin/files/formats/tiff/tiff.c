/* TIFF and BigTIFF through libtiff: a frame for each page, or for each separate plane of one. */
#include <string.h>

#include "plugin/files/array.h"

static gboolean recognises(const guint8 *head, gsize size) {
  return size >= 4 && (memcmp(head, "II*\0", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
                       memcmp(head, "II+\0", 4) == 0 || memcmp(head, "MM\0+", 4) == 0);
}

#ifdef HAVE_TIFF
#include <fcntl.h>
#include <tiffio.h>
#include <unistd.h>

/* A page is cut into blocks: strips or tiles. */
typedef struct {
  GstCudaMatrixShape shape;
  guint16 bits, n_planes, compression;
  guint32 block_width, block_height;
  gint64 block_stride, block_bytes;
} Page;

typedef struct {
  TIFF *tiff;
  Page page;
  /* A plain stack that the first page describes: see end_pages(). */
  GstCudaMatrixShape stack_shape;
  gint64 stack_offset, n_stacked;
  gboolean finished;
  guint8 *block;
  gchar message[200]; /* libtiff's first complaint */
} State;

G_GNUC_PRINTF(4, 0)
static int on_error(TIFF *tiff, void *data, const char *module, const char *format,
                    va_list arguments) {
  State *state = data;
  if (state && !state->message[0])
    g_vsnprintf(state->message, sizeof state->message, format, arguments);
  return 1;
}

static gboolean fail_in_library(GstCudaMatrixReader *reader, GError **error) {
  return GST_CUDA_MATRIX_READER_FAIL(
      reader, error, "it is truncated or damaged at frame %" G_GINT64_FORMAT "; libtiff says: %s",
      reader->first_frame, ((State *)reader->state)->message);
}

static gboolean open_file(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, state);
  TIFFOpenOptionsSetWarningHandlerExtR(options, on_error, NULL);
  gint fd = fcntl(reader->input.fd, F_DUPFD_CLOEXEC, 0);
  /* Not mapped: the pages would count as our memory, and a shrinking file would kill us. */
  if (fd >= 0 && lseek(fd, 0, SEEK_SET) == 0)
    state->tiff = TIFFFdOpenExt(fd, "TIFF", "rm", options);
  TIFFOpenOptionsFree(options);
  if (!state->tiff && fd >= 0)
    close(fd);
  return state->tiff || fail_in_library(reader, error);
}

static guint16 get_short(TIFF *tiff, guint32 tag) {
  guint16 value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static guint32 get_long(TIFF *tiff, guint32 tag) {
  guint32 value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static gboolean find_type(guint16 format, guint16 bits, CmType *type) {
  gboolean is_float = format == SAMPLEFORMAT_IEEEFP;
  gboolean is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (is_unsigned && bits > 0 && bits < 16)
    bits = GST_ROUND_UP_8(bits);
  return (is_float || is_unsigned || format == SAMPLEFORMAT_INT) && bits % 8 == 0 &&
         gst_cuda_matrix_find_type(is_float, !is_unsigned, bits / 8, type);
}

static gboolean describe_page(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  TIFF *tiff = state->tiff;
  Page *page = &state->page;
  gboolean tiled = TIFFIsTiled(tiff);
  guint32 width = get_long(tiff, TIFFTAG_IMAGEWIDTH), height = get_long(tiff, TIFFTAG_IMAGELENGTH);
  guint32 rows = get_long(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  guint16 format = get_short(tiff, TIFFTAG_SAMPLEFORMAT);
  *page = (Page){.shape = {.width = width, .height = height},
                 .bits = get_short(tiff, TIFFTAG_BITSPERSAMPLE),
                 .n_planes = get_short(tiff, TIFFTAG_SAMPLESPERPIXEL),
                 .compression = get_short(tiff, TIFFTAG_COMPRESSION),
                 .block_width = tiled ? get_long(tiff, TIFFTAG_TILEWIDTH) : width,
                 .block_height = tiled ? rows : MIN(rows, height)};
  page->block_stride = ((gint64)page->block_width * page->bits + 7) / 8;
  if (page->n_planes > 1 && get_short(tiff, TIFFTAG_PLANARCONFIG) != PLANARCONFIG_SEPARATE)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "it is a colour TIFF, with %d samples in a pixel; save it as grey",
        page->n_planes);
  if (!find_type(format, page->bits, &page->shape.type))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its samples of %d bits in TIFF sample format %d are not supported",
        page->bits, format);
  if (get_long(tiff, TIFFTAG_IMAGEDEPTH) > 1)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is a volume in one page; save a stack");
  if (!TIFFIsCODECConfigured(page->compression))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "libtiff lacks its compression, number %d",
                                       page->compression);
  if (page->block_stride == 0 || page->block_height == 0 ||
      page->block_stride > GST_CUDA_MATRIX_MAX_FRAME_BYTES / page->block_height)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its strips or tiles are empty or past the limit of 64 GiB");
  page->block_bytes = page->block_stride * page->block_height;
  return TRUE;
}

/* The most that a byte of a page can unpack to. */
static gdouble greatest_ratio(guint16 compression) {
  switch (compression) {
  case COMPRESSION_NONE:
    return 1;
  case COMPRESSION_PACKBITS:
  case COMPRESSION_LZW:
  case COMPRESSION_DEFLATE:
  case COMPRESSION_ADOBE_DEFLATE:
    return 4096;
  default:
    return 1 << 20;
  }
}

static gboolean check_page_is_whole(GstCudaMatrixReader *reader, GError **error) {
  const State *state = reader->state;
  const Page *page = &state->page;
  TIFF *tiff = state->tiff;
  guint64 size = (guint64)gst_cuda_matrix_input_size(&reader->input);
  gdouble needed = (gdouble)page->shape.width * (gdouble)page->shape.height * page->bits / 8;
  gboolean whole =
      MAX(needed, (gdouble)page->block_bytes) <= (gdouble)size * greatest_ratio(page->compression);
  guint32 count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (guint32 i = 0; whole && i < count / page->n_planes; i++) {
    guint64 offset = TIFFGetStrileOffset(tiff, i), bytes = TIFFGetStrileByteCount(tiff, i);
    whole = offset > 0 && bytes > 0 && offset <= size && bytes <= size - offset;
  }
  return whole || GST_CUDA_MATRIX_READER_FAIL(
                      reader, error,
                      "it is truncated: it does not hold all of frame %" G_GINT64_FORMAT
                      " (%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT ")",
                      reader->first_frame, page->shape.width, page->shape.height);
}

/* ImageJ writes "images=48", and tifffile {"shape": [48, 130, 130]}. */
static gint64 promised_frames(const State *state) {
  static const gchar imagej[] = "\nimages=", tifffile[] = "\"shape\": [";
  gchar *text = NULL;
  gdouble count = 0;
  if (!TIFFGetField(state->tiff, TIFFTAG_IMAGEDESCRIPTION, &text))
    return 0;
  if (g_str_has_prefix(text, "ImageJ=") && strstr(text, imagej)) {
    count = g_ascii_strtod(strstr(text, imagej) + strlen(imagej), NULL);
  } else if (*text == '{' && strstr(text, tifffile)) {
    text = strstr(text, tifffile) + strlen(tifffile) - 1;
    for (count = 1; *text == '[' || *text == ',';)
      count *= g_ascii_strtod(text + 1, &text);
    count /= (gdouble)state->page.shape.width * (gdouble)state->page.shape.height;
  }
  return count >= 1 && count <= G_MAXUINT32 ? (gint64)count : 0;
}

/* Whether the page's cells lie in the file as they are, after its tags. */
static gboolean is_plain(const State *state) {
  const Page *page = &state->page;
  TIFF *tiff = state->tiff;
  guint64 start = TIFFGetStrileOffset(tiff, 0);
  gboolean plain = page->compression == COMPRESSION_NONE && !TIFFIsTiled(tiff) &&
                   page->n_planes == 1 && page->bits % 8 == 0 && TIFFCurrentDirOffset(tiff) < start;
  for (guint32 i = 1; plain && i < TIFFNumberOfStrips(tiff); i++)
    plain = TIFFGetStrileOffset(tiff, i) == start + i * (guint64)page->block_bytes;
  return plain;
}

static gboolean begin_page(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  const Page *page = &state->page;
  if (!describe_page(reader, error) || !check_page_is_whole(reader, error) ||
      !gst_cuda_matrix_begin_run(reader, page->shape, page->n_planes, error))
    return FALSE;
  gint64 n_promised = reader->n_runs == 1 ? promised_frames(state) : 0;
  if (n_promised > 1 && is_plain(state)) {
    state->stack_offset = (gint64)TIFFGetStrileOffset(state->tiff, 0);
    state->stack_shape = page->shape;
    state->n_stacked = n_promised;
  }
  return TRUE;
}

/* ImageJ and tifffile write a plain stack as the first page's tags, all frames, and then the other
 * pages' tags. Those are left out past 4 GiB, and a cut file has lost them; the frames remain. */
static gboolean end_pages(GstCudaMatrixReader *reader, gboolean damaged, GError **error) {
  State *state = reader->state;
  const GstCudaMatrixShape *shape = &state->stack_shape;
  gint64 frame_bytes = (gint64)gst_cuda_matrix_shape_bytes(shape), end;
  /* A page that an editor saved from a stack may still carry the stack's description. */
  gboolean is_alone = !damaged && gst_cuda_matrix_input_size(&reader->input) <=
                                      state->stack_offset + frame_bytes + 1;
  if (reader->first_frame >= state->n_stacked || reader->first_frame > 1 || is_alone)
    return !damaged || fail_in_library(reader, error);
  GstCudaMatrixArrayLayout layout = {.offset = state->stack_offset + frame_bytes,
                                     .type = shape->type,
                                     .rank = 3,
                                     .sizes = {state->n_stacked - 1, shape->height, shape->width},
                                     .big_endian = TIFFIsBigEndian(state->tiff)};
  state->finished = TRUE;
  return gst_cuda_matrix_begin_array(reader, &layout, &end, error);
}

/* libtiff takes a page for the last one if the link to the next, after its tags, is cut off. */
static gboolean check_link(GstCudaMatrixReader *reader, GError **error) {
  TIFF *tiff = ((State *)reader->state)->tiff;
  gint64 tags = (gint64)TIFFCurrentDirOffset(tiff);
  gboolean big = TIFFIsBigTIFF(tiff), big_endian = TIFFIsBigEndian(tiff);
  guint8 bytes[8];
  if (!gst_cuda_matrix_input_read(&reader->input, tags + (big && big_endian ? 6 : 0), bytes, 2,
                                  error))
    return FALSE;
  gint64 count = big_endian ? GST_READ_UINT16_BE(bytes) : GST_READ_UINT16_LE(bytes);
  return gst_cuda_matrix_input_read(&reader->input, tags + (big ? 8 + 20 * count : 2 + 12 * count),
                                    bytes, big ? 8 : 4, error);
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  if (!state->tiff)
    return open_file(reader, error) && begin_page(reader, error);
  if (state->finished)
    return TRUE;
  while (!TIFFLastDirectory(state->tiff)) {
    state->message[0] = '\0';
    if (!TIFFReadDirectory(state->tiff))
      return end_pages(reader, TRUE, error);
    if (!(get_long(state->tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE))
      return begin_page(reader, error);
  }
  return check_link(reader, error) && end_pages(reader, FALSE, error);
}

/* Samples that are not whole bytes are packed from the highest bit. */
static void unpack_row(const Page *page, const guint8 *from, guint8 *to, gint64 count) {
  guint32 held = 0;
  for (gint64 x = 0, n_held = 0; x < count; x++) {
    for (; n_held < page->bits; n_held += 8)
      held = held << 8 | *from++;
    n_held -= page->bits;
    guint32 value = (held >> n_held) & ((1U << page->bits) - 1);
    if (page->bits < 8)
      to[x] = (guint8)value;
    else
      ((guint16 *)to)[x] = (guint16)value;
  }
}

static gboolean read_block(State *state, guint32 x, guint32 y, guint16 plane, guint8 *frame) {
  const Page *page = &state->page;
  TIFF *tiff = state->tiff;
  gint64 size = cm_type_size(page->shape.type), stride = page->shape.width * size;
  gint64 width = MIN(page->block_width, page->shape.width - x);
  gint64 height = MIN(page->block_height, page->shape.height - y);
  guint8 *corner = frame + y * stride + x * size, *block = state->block ? state->block : corner;
  gint64 bytes = TIFFIsTiled(tiff) ? page->block_bytes : height * page->block_stride;
  if ((TIFFIsTiled(tiff)
           ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), block, bytes)
           : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), block, bytes)) != bytes)
    return FALSE;
  for (gint64 row = 0; state->block && row < height; row++) {
    if (page->bits % 8 == 0)
      memcpy(corner + row * stride, block + row * page->block_stride, (gsize)(width * size));
    else
      unpack_row(page, block + row * page->block_stride, corner + row * stride, width);
  }
  return TRUE;
}

static gboolean read_frame(GstCudaMatrixReader *reader, gint64 index, gpointer data,
                           GError **error) {
  State *state = reader->state;
  const Page *page = &state->page;
  if (!TIFFIsTiled(state->tiff) && page->bits % 8 == 0)
    g_clear_pointer(&state->block, g_free); /* such strips decode straight into the frame */
  else if (!gst_cuda_matrix_input_allocate(&reader->input, &state->block, (gsize)page->block_bytes,
                                           error))
    return FALSE;
  state->message[0] = '\0';
  for (gint64 y = 0; y < page->shape.height; y += page->block_height) {
    for (gint64 x = 0; x < page->shape.width; x += page->block_width) {
      if (!read_block(state, (guint32)x, (guint32)y, (guint16)index, data))
        return fail_in_library(reader, error);
    }
  }
  return TRUE;
}

static void clear(gpointer data) {
  State *state = data;
  if (state->tiff)
    TIFFClose(state->tiff);
  g_free(state->block);
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_tiff_format = {
    .name = "TIFF",
    .recognises = recognises,
    .has_signature = TRUE,
#ifdef HAVE_TIFF
    .state_size = sizeof(State),
    .next = next,
    .read = read_frame,
    .clear = clear,
#endif
};

#include "plugin/files/formats/tiff/page.h"

#include <string.h>

#include "plugin/files/bytes.h"

#define FAIL(file, error, ...)                                                                     \
  (gst_cuda_matrix_input_fail((file)->input, error, __VA_ARGS__), FALSE)

static gboolean find_type(guint16 format, guint16 bits, CmType *type) {
  gboolean is_float = format == SAMPLEFORMAT_IEEEFP;
  gboolean is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (is_unsigned && bits > 0 && bits < 16)
    bits = GST_ROUND_UP_8(bits);
  return (is_float || is_unsigned || format == SAMPLEFORMAT_INT) && bits % 8 == 0 &&
         gst_cuda_matrix_find_type(is_float, !is_unsigned, bits / 8, type);
}

/* Extra samples of a grey page that are not called alpha are further bands. */
static gint count_alpha(const GstCudaMatrixTiff *file, const GstCudaMatrixTiffPage *page) {
  guint16 count = 0, *kinds = NULL;
  TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
  gboolean has_alpha = count > 0 && (page->photometric == PHOTOMETRIC_RGB ||
                                     kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED);
  return has_alpha && page->n_samples > 1;
}

/* Such JPEG is decoded to RGB, as the usual readers do. */
static gboolean check_colours(GstCudaMatrixTiff *file, GstCudaMatrixTiffPage *page,
                              GError **error) {
  guint16 across = 1, down = 1;
  if (page->photometric != PHOTOMETRIC_YCBCR)
    return TRUE;
  if (page->compression == COMPRESSION_JPEG && page->n_samples == 3) {
    page->photometric = PHOTOMETRIC_RGB;
    return TIFFSetField(file->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) ||
           gst_cuda_matrix_tiff_fail(file, file->index, error);
  }
  TIFFGetFieldDefaulted(file->tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
  return (across == 1 && down == 1) ||
         FAIL(file, error, "its colours are subsampled YCbCr; save it as RGB or grey");
}

static gboolean read_tags(GstCudaMatrixTiff *file, GstCudaMatrixTiffPage *page, GError **error) {
  gboolean tiled = TIFFIsTiled(file->tiff);
  gboolean apart = gst_cuda_matrix_tiff_short(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  guint32 width = gst_cuda_matrix_tiff_long(file, TIFFTAG_IMAGEWIDTH);
  guint32 height = gst_cuda_matrix_tiff_long(file, TIFFTAG_IMAGELENGTH);
  guint32 rows = gst_cuda_matrix_tiff_long(file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  guint16 format = gst_cuda_matrix_tiff_short(file, TIFFTAG_SAMPLEFORMAT);
  gint samples = MAX(gst_cuda_matrix_tiff_short(file, TIFFTAG_SAMPLESPERPIXEL), 1);
  g_autofree gchar *no_data = gst_cuda_matrix_tiff_text(file, GST_CUDA_MATRIX_GDAL_NODATA);
  *page = (GstCudaMatrixTiffPage){
      .shape = {.width = width, .height = height},
      .n_samples = apart ? 1 : samples,
      .n_planes = apart ? samples : 1,
      .bits = gst_cuda_matrix_tiff_short(file, TIFFTAG_BITSPERSAMPLE),
      .compression = gst_cuda_matrix_tiff_short(file, TIFFTAG_COMPRESSION),
      .photometric = gst_cuda_matrix_tiff_short(file, TIFFTAG_PHOTOMETRIC),
      .block_width = tiled ? gst_cuda_matrix_tiff_long(file, TIFFTAG_TILEWIDTH) : width,
      .block_height = tiled ? rows : MIN(rows, height)};
  page->is_sparse = no_data || page->photometric == PHOTOMETRIC_MASK;
  page->n_alpha = count_alpha(file, page);
  if (!find_type(format, page->bits, &page->shape.type))
    return FAIL(file, error, "its samples of %d bits in TIFF sample format %d are not supported",
                page->bits, format);
  if (gst_cuda_matrix_tiff_long(file, TIFFTAG_IMAGEDEPTH) > 1)
    return FAIL(file, error, "it is a volume in one page; save a stack");
  if (!TIFFIsCODECConfigured(page->compression))
    return FAIL(file, error, "libtiff lacks its compression, number %d", page->compression);
  page->block_stride = ((gint64)page->block_width * page->n_samples * page->bits + 7) / 8;
  gint64 stride = (gint64)width * page->n_samples * cm_type_size(page->shape.type);
  if (page->block_stride == 0 || page->block_height == 0 || height == 0 ||
      page->block_stride > GST_CUDA_MATRIX_MAX_FRAME_BYTES / page->block_height ||
      stride > GST_CUDA_MATRIX_MAX_FRAME_BYTES / height)
    return FAIL(file, error, "a page, a strip or a tile is empty or past the limit of 64 GiB");
  page->block_bytes = page->block_stride * page->block_height;
  page->plane_bytes = stride * height;
  return check_colours(file, page, error);
}

/* The most that a byte of a page can unpack to. */
static gdouble greatest_ratio(const GstCudaMatrixTiffPage *page) {
  switch (page->is_sparse ? 0 : page->compression) {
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

static gboolean is_left_out(const GstCudaMatrixTiff *file, const GstCudaMatrixTiffPage *page,
                            guint32 block) {
  return page->is_sparse && TIFFGetStrileOffset(file->tiff, block) == 0 &&
         TIFFGetStrileByteCount(file->tiff, block) == 0;
}

static gboolean is_whole(const GstCudaMatrixTiff *file, const GstCudaMatrixTiffPage *page) {
  TIFF *tiff = file->tiff;
  guint64 size = (guint64)gst_cuda_matrix_input_size(file->input);
  gdouble needed =
      (gdouble)page->shape.width * (gdouble)page->shape.height * page->n_samples * page->bits / 8;
  guint32 count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  gboolean whole = count <= size &&
                   MAX(needed, (gdouble)page->block_bytes) <= (gdouble)size * greatest_ratio(page);
  for (guint32 i = 0; whole && i < count / (guint32)page->n_planes; i++) {
    guint64 offset = TIFFGetStrileOffset(tiff, i), bytes = TIFFGetStrileByteCount(tiff, i);
    whole = (offset > 0 && bytes > 0 && offset <= size && bytes <= size - offset) ||
            is_left_out(file, page, i);
  }
  return whole;
}

static gint64 find_raster(const GstCudaMatrixTiff *file, const GstCudaMatrixTiffPage *page) {
  TIFF *tiff = file->tiff;
  guint64 start = TIFFGetStrileOffset(tiff, 0);
  guint32 count = TIFFNumberOfStrips(tiff), per_plane = count / (guint32)page->n_planes;
  if (page->compression != COMPRESSION_NONE || TIFFIsTiled(tiff) || page->bits % 8 != 0 ||
      gst_cuda_matrix_tiff_short(file, TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB)
    return 0;
  for (guint32 i = 0; i < count; i++) {
    gint64 within = i % per_plane * page->block_bytes;
    if (TIFFGetStrileOffset(tiff, i) !=
            start + (guint64)(i / per_plane * page->plane_bytes + within) ||
        TIFFGetStrileByteCount(tiff, i) <
            (guint64)MIN(page->block_bytes, page->plane_bytes - within))
      return 0;
  }
  return (gint64)start;
}

gboolean gst_cuda_matrix_tiff_page_describe(GstCudaMatrixTiff *file, GstCudaMatrixTiffPage *page,
                                            GError **error) {
  if (!read_tags(file, page, error))
    return FALSE;
  if (!is_whole(file, page))
    return FAIL(file, error,
                "it is truncated: it does not hold all of page %" G_GINT64_FORMAT
                " (%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT ")",
                file->index, page->shape.width, page->shape.height);
  page->raster = find_raster(file, page);
  return TRUE;
}

/* Samples that are not whole bytes are packed from the highest bit. */
static void unpack_row(gint bits, const guint8 *from, guint8 *to, gint64 count) {
  guint32 held = 0;
  for (gint64 x = 0, n_held = 0; x < count; x++) {
    for (; n_held < bits; n_held += 8)
      held = held << 8 | *from++;
    n_held -= bits;
    guint32 value = (held >> n_held) & ((1U << bits) - 1);
    if (bits < 8)
      to[x] = (guint8)value;
    else
      ((guint16 *)to)[x] = (guint16)value;
  }
}

static gboolean read_block(GstCudaMatrixReader *reader, GstCudaMatrixTiff *file,
                           const GstCudaMatrixTiffPage *page, guint32 x, guint32 y, guint16 plane,
                           guint8 *frame, GError **error) {
  TIFF *tiff = file->tiff;
  gboolean tiled = TIFFIsTiled(tiff);
  guint32 index = tiled ? TIFFComputeTile(tiff, x, y, 0, plane) : TIFFComputeStrip(tiff, y, plane);
  gint64 size = (gint64)cm_type_size(page->shape.type) * page->n_samples;
  gint64 stride = page->shape.width * size;
  gint64 width = MIN(page->block_width, page->shape.width - x);
  gint64 height = MIN(page->block_height, page->shape.height - y);
  guint8 *corner = frame + y * stride + x * size, *block = file->block ? file->block : corner;
  if (is_left_out(file, page, index)) {
    guint8 *mask = gst_cuda_matrix_frame_mask(reader, error);
    for (gint64 row = 0; mask && row < height; row++) {
      memset(corner + row * stride, 0, (gsize)(width * size));
      memset(mask + (y + row) * page->shape.width + x, 1, (gsize)width);
    }
    return mask != NULL;
  }
  gint64 bytes = tiled ? page->block_bytes : height * page->block_stride;
  if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, block, bytes) != bytes)
    return gst_cuda_matrix_tiff_fail(file, file->index, error);
  for (gint64 row = 0; file->block && row < height; row++) {
    const guint8 *from = block + row * page->block_stride;
    if (page->bits % 8 == 0)
      memcpy(corner + row * stride, from, (gsize)(width * size));
    else
      unpack_row(page->bits, from, corner + row * stride, width * page->n_samples);
  }
  return TRUE;
}

gboolean gst_cuda_matrix_tiff_page_read(GstCudaMatrixReader *reader, GstCudaMatrixTiff *file,
                                        const GstCudaMatrixTiffPage *page, gint64 plane,
                                        gpointer data, GError **error) {
  GstCudaMatrixRecoding recoding = {cm_type_size(page->shape.type), TIFFIsByteSwapped(file->tiff),
                                    FALSE};
  if (page->raster)
    return gst_cuda_matrix_input_read_cells(file->input, page->raster + plane * page->plane_bytes,
                                            data, (gsize)page->plane_bytes, &recoding, error);
  if (!TIFFIsTiled(file->tiff) && page->bits % 8 == 0)
    g_clear_pointer(&file->block, g_free); /* such strips decode straight into the frame */
  else if (!gst_cuda_matrix_input_allocate(file->input, &file->block, (gsize)page->block_bytes,
                                           error))
    return FALSE;
  for (gint64 y = 0; y < page->shape.height; y += page->block_height) {
    for (gint64 x = 0; x < page->shape.width; x += page->block_width) {
      if (!read_block(reader, file, page, (guint32)x, (guint32)y, (guint16)plane, data, error))
        return FALSE;
    }
  }
  return TRUE;
}

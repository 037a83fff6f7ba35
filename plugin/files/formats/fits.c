/* FITS images through cfitsio, which parses the headers and unpacks compressed tiles. */
#include <string.h>

#include "plugin/files/array.h"
#include "plugin/files/formats/choice.h"

static gboolean recognises(const guint8 *head, gsize size) {
  return size >= 6 && memcmp(head, "SIMPLE  =", MIN(size, 9)) == 0;
}

#ifdef HAVE_FITS
#include <fitsio.h>
#include <math.h>

enum { BLOCK = 2880, CARD = 80, VALUE_AT = 9, GREATEST_RATIO = 1 << 20 };

typedef struct {
  fitsfile *file;
  gint status; /* once it is set, cfitsio's calls do nothing */
  gint datatype;
  gint64 data_end;
} State;

static gboolean check(GstCudaMatrixReader *reader, GError **error) {
  const State *state = reader->state;
  gchar text[FLEN_STATUS];
  if (state->status <= 0)
    return TRUE;
  fits_get_errstatus(state->status, text);
  fits_clear_errmsg();
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is truncated or damaged; cfitsio says: %s",
                                     text);
}

/* Leaves the value as it is where the header lacks the key. */
static gboolean read_key(State *state, gint datatype, const gchar *key, gpointer value) {
  if (fits_read_key(state->file, datatype, key, value, NULL, &state->status) == 0)
    return TRUE;
  if (state->status == KEY_NO_EXIST || state->status == VALUE_UNDEFINED)
    state->status = 0;
  return FALSE;
}

/* In NumPy's order, which is the reverse of the header's. FALSE unless the unit has an image. */
static gboolean read_sizes(State *state, GstCudaMatrixArrayLayout *layout, gint *bits) {
  LONGLONG sizes[GST_CUDA_MATRIX_MAX_RANK];
  gint kind = ANY_HDU;
  if (fits_get_hdu_type(state->file, &kind, &state->status) || kind != IMAGE_HDU ||
      fits_get_img_paramll(state->file, GST_CUDA_MATRIX_MAX_RANK, bits, &layout->rank, sizes,
                           &state->status) ||
      layout->rank > GST_CUDA_MATRIX_MAX_RANK)
    return FALSE;
  for (gint axis = 0; axis < layout->rank; axis++) {
    layout->sizes[layout->rank - 1 - axis] = sizes[axis];
    if (sizes[axis] < 1)
      return FALSE;
  }
  return layout->rank > 0;
}

/* A unit goes by its number from 0, or by its EXTNAME in any case. */
static gboolean offer_unit(GstCudaMatrixReader *reader, GstCudaMatrixChoice *choice, gint unit) {
  State *state = reader->state;
  const gchar *wanted = gst_cuda_matrix_choice_wanted(reader);
  GstCudaMatrixArrayLayout layout;
  gchar name[FLEN_VALUE] = "";
  gint bits;
  if (!read_sizes(state, &layout, &bits))
    return FALSE;
  read_key(state, TSTRING, "EXTNAME", name);
  g_autofree gchar *number = g_strdup_printf("%d", unit);
  g_autofree gchar *label = *name ? g_strdup_printf("%d or %s", unit, name) : g_strdup(number);
  gboolean is_wanted =
      wanted && (g_str_equal(wanted, number) || g_ascii_strcasecmp(wanted, name) == 0);
  return gst_cuda_matrix_choice_offer(choice, reader, is_wanted ? wanted : label, layout.rank,
                                      layout.sizes);
}

/* cfitsio divides by the sizes of tiles and of Rice's blocks as soon as it comes to a header. */
static gboolean check_next_header(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  LONGLONG header_start, data_start, at = 0;
  gchar card[CARD + 1] = "";
  gboolean is_rice = FALSE, has_no_block = FALSE, has_no_tile = FALSE;
  fits_get_hduaddrll(state->file, &header_start, &data_start, &at, &state->status);
  for (gint64 start = at; !g_str_has_prefix(card, "END ") &&
                          gst_cuda_matrix_input_read(&reader->input, at, card, CARD, NULL) &&
                          (at > start || g_str_has_prefix(card, "XTENSION"));
       at += CARD) {
    gboolean is_empty = !(g_ascii_strtod(card + VALUE_AT, NULL) >= 1);
    is_rice |= g_str_has_prefix(card, "ZCMPTYPE") && strstr(card, "RICE");
    has_no_block |= g_str_has_prefix(card, "ZVAL1 ") && is_empty;
    has_no_tile |= g_str_has_prefix(card, "ZTILE") && g_ascii_isdigit(card[5]) && is_empty;
  }
  return !(has_no_tile || (is_rice && has_no_block)) ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                     "it is damaged: its compressed tiles are empty");
}

static gboolean choose_unit(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  g_auto(GstCudaMatrixChoice) choice = {0};
  gint chosen = 0;
  /* By the descriptor, so that cfitsio reads no syntax of its own into the name. */
  g_autofree gchar *path = g_strdup_printf("/proc/self/fd/%d", reader->input.fd);
  fits_open_diskfile(&state->file, path, READONLY, &state->status);
  if (!check(reader, error))
    return FALSE;
  for (gint unit = 0; fits_movabs_hdu(state->file, unit + 1, NULL, &state->status) == 0; unit++) {
    if (unit == GST_CUDA_MATRIX_MAX_CANDIDATES)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is past the limit of %d extensions",
                                         unit);
    chosen = offer_unit(reader, &choice, unit) ? unit : chosen;
    if (!check_next_header(reader, error))
      return FALSE;
  }
  /* What follows the last whole header need not be another. */
  if (state->status == END_OF_FILE || choice.n_best > 0)
    state->status = 0;
  fits_movabs_hdu(state->file, chosen + 1, NULL, &state->status);
  return check(reader, error) && gst_cuda_matrix_choice_finish(&choice, reader, error);
}

/* As Astropy has them: scaled integers of up to 16 bits are float32. */
static gboolean state_facts(GstCudaMatrixReader *reader, gint bits, GError **error) {
  State *state = reader->state;
  LONGLONG blank;
  read_key(state, TDOUBLE, "BSCALE", &reader->facts.scale);
  read_key(state, TDOUBLE, "BZERO", &reader->facts.offset);
  reader->facts.scales_to_float32 = bits == BYTE_IMG || bits == SHORT_IMG || bits == FLOAT_IMG;
  gboolean has_blank = bits > 0 && (read_key(state, TLONGLONG, "BLANK", &blank) ||
                                    read_key(state, TLONGLONG, "ZBLANK", &blank));
  if (!check(reader, error))
    return FALSE;
  if (has_blank && bits == LONGLONG_IMG)
    return gst_cuda_matrix_add_exact_marker(reader, (CmValue){.i = blank}, error);
  return !has_blank || gst_cuda_matrix_add_marker(reader, (gdouble)blank, error);
}

static gboolean fetch_tiles(GstCudaMatrixReader *reader, gint64 offset, gpointer data, gsize size,
                            GError **error) {
  State *state = reader->state;
  gint64 cell_size = cm_type_size(reader->shape.type);
  gfloat single_nan = NAN;
  gdouble double_nan = NAN;
  gpointer undefined = state->datatype == TFLOAT ? (gpointer)&single_nan : &double_nan;
  gint has_undefined;
  fits_read_img(state->file, state->datatype, offset / cell_size + 1, (gint64)size / cell_size,
                cm_type_is_float(reader->shape.type) ? undefined : NULL, data, &has_undefined,
                &state->status);
  return check(reader, error);
}

static gboolean prepare_tiles(GstCudaMatrixReader *reader, GstCudaMatrixArrayLayout *layout,
                              GError **error) {
  static const gint datatypes[CM_TYPE_COUNT] = {
      [CM_UINT8] = TBYTE,     [CM_INT16] = TSHORT,   [CM_INT32] = TINT,
      [CM_INT64] = TLONGLONG, [CM_FLOAT32] = TFLOAT, [CM_FLOAT64] = TDOUBLE};
  State *state = reader->state;
  gdouble bytes = cm_type_size(layout->type);
  for (gint axis = 0; axis < layout->rank; axis++)
    bytes *= (gdouble)layout->sizes[axis];
  if (state->data_end - BLOCK >= gst_cuda_matrix_input_size(&reader->input) ||
      bytes > (gdouble)(state->data_end - layout->offset) * GREATEST_RATIO)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "it is truncated: it does not hold all of its compressed image");
  gint data_is_right = 0, header_is_right;
  gchar sum[FLEN_VALUE], method[FLEN_VALUE] = "";
  if (read_key(state, TSTRING, "DATASUM", sum))
    fits_verify_chksum(state->file, &data_is_right, &header_is_right, &state->status);
  read_key(state, TSTRING, "ZCMPTYPE", method);
  /* cfitsio's decoders for these crash or hang on damaged data. */
  if (data_is_right == 0 &&
      (g_ascii_strcasecmp(method, "HCOMPRESS_1") == 0 || g_ascii_strcasecmp(method, "PLIO_1") == 0))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "its tiles are %s, which is safe to read only with a DATASUM; unpack it with funpack, or "
        "add checksums with astropy's fitscheck",
        method);
  if (data_is_right < 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is damaged: its DATASUM is wrong");
  state->datatype = datatypes[layout->type];
  layout->offset = 0;
  layout->big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
  layout->fetch = fetch_tiles;
  fits_set_bscale(state->file, 1, 0, &state->status); /* the reader applies the scale */
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  GstCudaMatrixArrayLayout layout = {.big_endian = TRUE, .is_frames = TRUE};
  LONGLONG header_start = 0, data_start = 0, data_end = 0;
  gint bits = 0;
  gint64 end;
  if (reader->n_runs > 0)
    return TRUE;
  if (!choose_unit(reader, error))
    return FALSE;
  read_sizes(state, &layout, &bits);
  fits_get_hduaddrll(state->file, &header_start, &data_start, &data_end, &state->status);
  gboolean is_compressed = fits_is_compressed_image(state->file, &state->status);
  if (!check(reader, error))
    return FALSE;
  if (!gst_cuda_matrix_find_type(bits < 0, bits != BYTE_IMG, ABS(bits) / 8, &layout.type))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its BITPIX of %d is not one of FITS", bits);
  layout.offset = data_start;
  state->data_end = data_end;
  return (!is_compressed || prepare_tiles(reader, &layout, error)) &&
         gst_cuda_matrix_begin_array(reader, &layout, &end, error) &&
         state_facts(reader, bits, error);
}

static void clear(gpointer data) {
  State *state = data;
  gint status = 0;
  if (state->file)
    fits_close_file(state->file, &status);
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_fits_format = {
    .name = "FITS",
    .recognises = recognises,
    .has_signature = TRUE,
    .has_axes = TRUE,
    .has_datasets = TRUE,
#ifdef HAVE_FITS
    .state_size = sizeof(State),
    .next = next,
    .clear = clear,
#endif
};

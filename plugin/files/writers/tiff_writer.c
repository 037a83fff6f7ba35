/* TIFF: for each frame its cells, its mask if that is new, its description and its directory, and
 * only then the link to that directory. libtiff links first, so a kill could break its file.
 *
 * ImageJ reads no BigTIFF, so a file becomes one only when it must: every directory is written
 * again in the wide form, and then the header is. */
#include "plugin/files/formats/tiff_stamp.h"
#include "plugin/files/writers/pack.h"
#include "plugin/files/writers/writer_format.h"

#define PACK gst_cuda_matrix_pack

enum { HEADER_SIZE = 16, ALIGNMENT = 16, MAX_ENTRIES = 12, MAX_DIRECTORY = 1024 };
enum { CLASSIC_LINK = 4, CLASSIC_ENTRY = 12, BIG_LINK = 8 };
enum { ASCII = 2, SHORT = 3, LONG = 4, UNDEFINED = 7, LONG8 = 16 };

/* A value that is one number, or else the offset of more than 8 bytes. */
typedef struct {
  gint64 tag, type, count, value;
} Entry;

typedef struct {
  gboolean is_big;
  gint64 end;  /* of the last whole page */
  gint64 link; /* where the next directory's offset goes */
  gint64 mask; /* the offset of the last one */
} State;

static gboolean write_header(GstCudaMatrixDestination *file, gboolean is_big, gint64 first,
                             GError **error) {
  _Alignas(gint64) guint8 header[HEADER_SIZE] = {'I', 'I', is_big ? 43 : 42, 0, is_big ? 8 : 0};
  if (is_big)
    GST_WRITE_UINT64_LE(header + BIG_LINK, first);
  return gst_cuda_matrix_destination_write_at(file, 0, header, sizeof header, error);
}

static gboolean begin(GstCudaMatrixRecording *recording, GError **error) {
  *(State *)recording->state = (State){.end = HEADER_SIZE, .link = CLASSIC_LINK};
  return write_header(recording->destination, FALSE, 0, error);
}

/* Writes a directory at the end, and links it. It is placed so that its own link is aligned, and is
 * later written in one piece. */
static gboolean add_directory(GstCudaMatrixDestination *file, State *state, gint64 end,
                              const Entry *entries, gsize count, GError **error) {
  guint width = state->is_big ? 8 : 4;
  g_autoptr(GByteArray) bytes = g_byte_array_sized_new(MAX_DIRECTORY);
  PACK(bytes, (gint64)count, state->is_big ? 8 : 2);
  for (const Entry *entry = entries; entry < entries + count; entry++) {
    PACK(bytes, entry->tag, 2);
    PACK(bytes, entry->type == LONG && entry->value > G_MAXUINT32 ? LONG8 : entry->type, 2);
    PACK(bytes, entry->count, width);
    PACK(bytes, entry->value, width);
  }
  PACK(bytes, 0, width);
  end = gst_cuda_matrix_round_up(end + bytes->len, ALIGNMENT);
  gint64 offset = end - bytes->len;
  if (!gst_cuda_matrix_destination_write_at(file, offset, bytes->data, bytes->len, error) ||
      !gst_cuda_matrix_destination_write_at(file, state->link, &offset, width, error))
    return FALSE;
  state->end = end;
  state->link = end - width;
  return TRUE;
}

/* Moves `offset` on to the next directory. */
static gboolean widen(GstCudaMatrixDestination *file, State *big, gint64 *offset, GError **error) {
  _Alignas(guint32) guint8 bytes[MAX_ENTRIES * CLASSIC_ENTRY + 4];
  Entry entries[MAX_ENTRIES];
  if (!gst_cuda_matrix_destination_read_at(file, *offset, bytes, 2, error))
    return FALSE;
  gsize count = MIN(GST_READ_UINT16_LE(bytes), MAX_ENTRIES);
  if (!gst_cuda_matrix_destination_read_at(file, *offset + 2, bytes, count * CLASSIC_ENTRY + 4,
                                           error))
    return FALSE;
  for (gsize i = 0; i < count; i++) {
    const guint8 *entry = bytes + i * CLASSIC_ENTRY;
    entries[i] = (Entry){GST_READ_UINT16_LE(entry), GST_READ_UINT16_LE(entry + 2),
                         GST_READ_UINT32_LE(entry + 4), GST_READ_UINT32_LE(entry + 8)};
  }
  *offset = GST_READ_UINT32_LE(bytes + count * CLASSIC_ENTRY);
  return add_directory(file, big, big->end, entries, count, error);
}

static gboolean become_big(GstCudaMatrixRecording *recording, GError **error) {
  State *state = recording->state;
  GstCudaMatrixDestination *file = recording->destination;
  /* The wide header's link lies in the bytes that the classic one leaves spare. */
  State big = {.is_big = TRUE, .end = state->end, .link = BIG_LINK, .mask = state->mask};
  gint64 offset = 0, first = 0;
  if (recording->n_frames > 0 &&
      !gst_cuda_matrix_destination_read_at(file, CLASSIC_LINK, &offset, 4, error))
    return FALSE;
  for (gint64 page = 0; page < recording->n_frames; page++) {
    if (!widen(file, &big, &offset, error))
      return FALSE;
  }
  if ((recording->n_frames > 0 &&
       !gst_cuda_matrix_destination_read_at(file, BIG_LINK, &first, sizeof first, error)) ||
      !write_header(file, TRUE, first, error))
    return FALSE;
  *state = big;
  return TRUE;
}

static void describe_bound(GString *text, const gchar *key, gdouble bound, gdouble none) {
  gchar digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (bound != none) /* JSON has no infinity, and the other one leaves no value valid */
    g_string_append_printf(
        text, ", \"%s\": %s", key,
        g_ascii_dtostr(digits, sizeof digits, CLAMP(bound, -G_MAXDOUBLE, G_MAXDOUBLE)));
}

static GString *describe(const GstCudaMatrixStamp *stamp) {
  GString *text = g_string_new(GST_CUDA_MATRIX_TIFF_MARKER "1");
  g_string_append_printf(text, ", \"frame\": %" G_GINT64_FORMAT, stamp->number);
  if (GST_CLOCK_TIME_IS_VALID(stamp->time))
    g_string_append_printf(text, ", \"pts\": %" G_GUINT64_FORMAT, stamp->time);
  describe_bound(text, "valid_min", stamp->invalid.valid_min, -INFINITY);
  describe_bound(text, "valid_max", stamp->invalid.valid_max, INFINITY);
  return g_string_append(text, stamp->invalid.mask.bits ? ", \"mask\": true}" : "}");
}

static gint64 sample_format(CmType type) {
  return cm_type_is_float(type) ? 3 : cm_type_is_signed(type) ? 2 : 1;
}

static gboolean append(GstCudaMatrixRecording *recording, gconstpointer cells, gsize n_bytes,
                       const GstCudaMatrixStamp *stamp, GError **error) {
  State *state = recording->state;
  GstCudaMatrixDestination *file = recording->destination;
  const GstCudaMatrixShape *shape = &recording->shape;
  const GstCudaMatrixBitmap *mask = &stamp->invalid.mask;
  gint64 size = (gint64)n_bytes;
  gsize mask_size = gst_cuda_matrix_bitmap_stride(shape->width) * (gsize)shape->height;
  gint64 mask_room = gst_cuda_matrix_round_up((gint64)mask_size, ALIGNMENT);
  if (!state->is_big && state->end + size + mask_room + MAX_DIRECTORY > G_MAXUINT32 &&
      !become_big(recording, error))
    return FALSE;

  gint64 start = state->end, end = gst_cuda_matrix_round_up(start + size, ALIGNMENT);
  if (!gst_cuda_matrix_destination_write_at(file, start, cells, n_bytes, error))
    return FALSE;
  if (mask->bits && !gst_cuda_matrix_bitmap_equal(mask, &recording->invalid.mask)) {
    if (!gst_cuda_matrix_destination_write_at(file, end, mask->bits, mask_size, error))
      return FALSE;
    state->mask = end;
    end += mask_room;
  }
  g_autoptr(GString) text = describe(stamp);
  gint64 text_size = (gint64)text->len + 1;
  const Entry entries[MAX_ENTRIES] = {
      {256, LONG, 1, shape->width},                           /* ImageWidth */
      {257, LONG, 1, shape->height},                          /* ImageLength */
      {258, SHORT, 1, 8 * (gint64)cm_type_size(shape->type)}, /* BitsPerSample */
      {259, SHORT, 1, 1},                                     /* Compression: none */
      {262, SHORT, 1, 1},                                     /* Photometric: black is zero */
      {270, ASCII, text_size, end},                           /* ImageDescription */
      {273, LONG, 1, start},                                  /* StripOffsets */
      {277, SHORT, 1, 1},                                     /* SamplesPerPixel */
      {278, LONG, 1, shape->height},                          /* RowsPerStrip */
      {279, LONG, 1, size},                                   /* StripByteCounts */
      {339, SHORT, 1, sample_format(shape->type)},            /* SampleFormat */
      {GST_CUDA_MATRIX_TIFF_MASK_TAG, UNDEFINED, mask_room, state->mask},
  };
  return gst_cuda_matrix_destination_write_at(file, end, text->str, (gsize)text_size, error) &&
         add_directory(file, state, end + text_size, entries, MAX_ENTRIES - !mask->bits, error);
}

static gboolean trim(GstCudaMatrixRecording *recording, GError **error) {
  const State *state = recording->state;
  return gst_cuda_matrix_destination_resize(recording->destination, state->end, error);
}

const GstCudaMatrixWriterFormat gst_cuda_matrix_tiff_writer = {
    .extensions = "tif tiff",
    .state_size = sizeof(State),
    .begin = begin,
    .append = append,
    .trim = trim,
};

#include "plugin/files/formats/matlab_check.h"

#include "plugin/files/formats/inflate.h"

enum { TAG_SIZE = 8, SHORT_TAG_SIZE = 4, MAX_DEPTH = 64, MAX_RANK = 64 };
enum { TYPE_MATRIX = 14, TYPE_COMPRESSED };
enum { CLASS_CELL = 1, CLASS_OBJECT = 3, CLASS_DOUBLE = 6, CLASS_UINT64 = 15, CLASS_OPAQUE = 17 };
enum { PART_FLAGS, PART_SIZES, PART_NAME, PART_VALUES };

typedef struct {
  GstCudaMatrixInflater source;
  gboolean big_endian;
  gboolean to_its_end, has_stopped;
} Walk;

typedef struct {
  guint32 type;
  gint64 size;
} Tag;

/* An array or a container, as far as its parts have been read. */
typedef struct {
  gint part;
  guint32 class;
  gdouble n_cells;
} Matrix;

static gboolean fail(const Walk *walk, const gchar *why, GError **error) {
  return gst_cuda_matrix_input_fail(walk->source.input, error, "a variable in it is %s", why);
}

static gboolean read_words(Walk *walk, guint32 *words, gsize count, GError **error) {
  if (!gst_cuda_matrix_inflater_read(&walk->source, words, count * sizeof *words, error))
    return FALSE;
  for (gsize i = 0; i < count; i++)
    words[i] = walk->big_endian ? GUINT32_FROM_BE(words[i]) : GUINT32_FROM_LE(words[i]);
  return TRUE;
}

/* Up to four bytes of data may share the eight of their tag. Returns the tag's own size, or 0. */
static gint64 read_tag(Walk *walk, Tag *tag, GError **error) {
  guint32 first, second;
  if (!read_words(walk, &first, 1, error))
    return 0;
  *tag = (Tag){first & G_MAXUINT16, first >> 16};
  if (tag->size > 0)
    return SHORT_TAG_SIZE;
  if (!read_words(walk, &second, 1, error))
    return 0;
  tag->size = second;
  return TAG_SIZE;
}

static gboolean is_numeric(const Matrix *matrix) {
  return matrix->class >= CLASS_DOUBLE && matrix->class <= CLASS_UINT64;
}

static gboolean is_in_header(const Matrix *matrix) {
  return matrix->part == PART_FLAGS ||
         (matrix->part == PART_SIZES && matrix->class != CLASS_OPAQUE);
}

/* Values may be stored in a smaller type than their class. */
static gboolean holds(const Tag *tag, gdouble n_cells) {
  static const gint sizes[] = {0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
  return tag->type < G_N_ELEMENTS(sizes) && sizes[tag->type] > 0 &&
         (gdouble)tag->size >= n_cells * sizes[tag->type];
}

static gboolean fits(const Matrix *matrix, const Tag *tag, gint64 left) {
  if (is_in_header(matrix))
    return tag->size >= 4 && tag->size <= 4 * MAX_RANK && tag->size % 4 == 0;
  if (matrix->part == PART_NAME && matrix->class >= CLASS_CELL && matrix->class <= CLASS_OBJECT)
    return matrix->n_cells <= (gdouble)left;
  return matrix->part != PART_VALUES || !is_numeric(matrix) || holds(tag, matrix->n_cells);
}

static gboolean read_header(Walk *walk, Matrix *matrix, const Tag *tag, GError **error) {
  guint32 words[MAX_RANK] = {0};
  if (!read_words(walk, words, (gsize)tag->size / 4, error))
    return FALSE;
  if (matrix->part == PART_FLAGS)
    matrix->class = words[0] & G_MAXUINT8;
  for (gint64 i = 0; matrix->part == PART_SIZES && i < tag->size / 4; i++)
    matrix->n_cells *= words[i];
  return TRUE;
}

static gboolean check_matrix(Walk *walk, gint64 left, gint depth, GError **error) {
  Matrix matrix = {.n_cells = 1};
  if (depth > MAX_DEPTH)
    return fail(walk, "nested past the limit of 64 levels", error);
  for (; left > 0; matrix.part++) {
    Tag tag;
    gint64 tag_size = read_tag(walk, &tag, error);
    if (tag_size == 0)
      return FALSE;
    gint64 padded = MIN(GST_ROUND_UP_8(tag_size + tag.size), left) - tag_size;
    if (tag.size > padded || !fits(&matrix, &tag, left))
      return fail(walk, "truncated or damaged", error);
    left -= tag_size + padded;
    walk->has_stopped =
        is_numeric(&matrix) && matrix.part == PART_VALUES && depth == 0 && !walk->to_its_end;
    if (walk->has_stopped)
      return TRUE;
    gboolean ok;
    if (is_in_header(&matrix))
      ok = read_header(walk, &matrix, &tag, error);
    else if (tag.type == TYPE_MATRIX)
      ok = check_matrix(walk, tag.size, depth + 1, error);
    else
      ok = gst_cuda_matrix_inflater_read(&walk->source, NULL, (gsize)tag.size, error);
    if (!ok ||
        !gst_cuda_matrix_inflater_read(&walk->source, NULL, (gsize)(padded - tag.size), error))
      return FALSE;
  }
  return !is_numeric(&matrix) || matrix.n_cells == 0 || matrix.part > PART_VALUES ||
         fail(walk, "without values", error);
}

gboolean gst_cuda_matrix_matlab_check(GstCudaMatrixInput *input,
                                      GstCudaMatrixMatlabElement *element, gboolean to_its_end,
                                      GError **error) {
  Walk walk = {.source = {.input = input,
                          .offset = element->start,
                          .size = gst_cuda_matrix_input_size(input) - element->start},
               .to_its_end = to_its_end};
  guint8 order;
  Tag tag;
  if (!gst_cuda_matrix_input_read(input, GST_CUDA_MATRIX_MATLAB_HEADER - 1, &order, 1, error))
    return FALSE;
  walk.big_endian = order == 'I';
  if (!read_tag(&walk, &tag, error))
    return FALSE;
  if (tag.size > walk.source.size)
    return fail(&walk, "truncated", error);
  walk.source.size = tag.size;
  element->end = walk.source.offset + tag.size;
  element->is_compressed = walk.source.is_compressed = tag.type == TYPE_COMPRESSED;
  gboolean ok = (!element->is_compressed || read_tag(&walk, &tag, error)) &&
                (tag.type == TYPE_MATRIX || fail(&walk, "damaged", error)) &&
                (tag.size / GST_CUDA_MATRIX_MAX_DEFLATE_RATIO <= element->end - element->start ||
                 fail(&walk, "truncated", error)) &&
                check_matrix(&walk, tag.size, 0, error) &&
                (walk.has_stopped || gst_cuda_matrix_inflater_finish(&walk.source, error));
  gst_cuda_matrix_inflater_clear(&walk.source);
  return ok;
}

#include "tests/contract/subjects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/results/message.h"

/* The two settings of `valid-max`, `upper-cutoff` and `modulus`. */
static const gint valid_max[] = {60000, 100}, modulus[] = {97, 11};
static const gdouble upper_cutoff[] = {1e9, 330.5};

gint64 int_field(const GstStructure *record, const gchar *field) {
  gint64 value = -1;
  gst_structure_get_int64(record, field, &value);
  return value;
}

static gboolean has_about(const GstStructure *record, const gchar *field, gdouble expected) {
  gdouble value;
  return gst_structure_get_double(record, field, &value) &&
         fabs(value - expected) <= 1e-9 * fabs(expected);
}

static gboolean sums_agree(const GstStructure *record, const Matrix *frame, const Matrix *earlier,
                           gint setting) {
  gint64 count = 0, sum = 0;
  gint greatest = -1, at = 0;
  for (gint i = 0; i < frame->width * frame->height; i++) {
    if (frame->cells[i] > valid_max[setting])
      continue;
    count++;
    sum += frame->cells[i];
    at = frame->cells[i] > greatest ? i : at;
    greatest = MAX(greatest, frame->cells[i]);
  }
  return int_field(record, "count") == count && int_field(record, "sum") == sum &&
         int_field(record, "max_y") * frame->width + int_field(record, "max_x") == at;
}

static gboolean mean_difference_agrees(const GstStructure *record, const gint *a, const gint *b,
                                       gint count, gint setting) {
  enum { VALUES = 256 };
  gint64 in_a[VALUES] = {0}, in_b[VALUES] = {0}, pairs = 0, sum = 0;
  for (gint i = 0; i < count; i++) {
    in_a[a[i]]++;
    in_b[b[i]]++;
  }
  for (gint x = 0; x < VALUES && x <= valid_max[setting]; x++) {
    for (gint y = 0; in_a[x] && y < VALUES && y <= valid_max[setting]; y++) {
      pairs += in_a[x] * in_b[y];
      sum += in_a[x] * in_b[y] * abs(x - y);
    }
  }
  return int_field(record, "count_a") * int_field(record, "count_b") == pairs &&
         has_about(record, "mean_abs_diff", (gdouble)sum / (gdouble)pairs);
}

static gboolean halves_agree(const GstStructure *record, const Matrix *frame, const Matrix *earlier,
                             gint setting) {
  gint half = frame->width * frame->height / 2;
  return mean_difference_agrees(record, frame->cells, frame->cells + half, half, setting);
}

static gboolean change_agrees(const GstStructure *record, const Matrix *frame,
                              const Matrix *earlier, gint setting) {
  return mean_difference_agrees(record, frame->cells, earlier->cells, frame->width * frame->height,
                                setting);
}

static gdouble distance(const Matrix *points, gint i, gint j) {
  gint64 squares = 0;
  for (gint x = 0; x < points->width; x++) {
    gint64 difference = CELL(points, x, i) - CELL(points, x, j);
    squares += difference * difference;
  }
  return sqrt((gdouble)squares);
}

static gboolean distances_agree(const GstStructure *record, const Matrix *frame,
                                const Matrix *earlier, gint setting) {
  gint64 pairs = 0;
  gdouble sum = 0;
  for (gint i = 0; i < frame->height; i++) {
    for (gint j = i + 1; j < frame->height; j++) {
      gdouble before = distance(earlier, i, j), change = distance(frame, i, j) - before;
      pairs += before < upper_cutoff[setting];
      sum += before < upper_cutoff[setting] ? change * change : 0;
    }
  }
  return int_field(record, "pairs") == pairs && has_about(record, "sum_sq_diff", sum);
}

static Matrix *turn(const Matrix *input, gint setting) {
  Matrix *output = matrix_new(input->height, input->width);
  for (gint y = 0; y < input->height; y++) {
    for (gint x = 0; x < input->width; x++)
      CELL(output, setting ? input->height - 1 - y : y, x) = CELL(input, x, y);
  }
  return output;
}

static Matrix *take_remainder(const Matrix *input, gint setting) {
  Matrix *output = matrix_new(input->width, input->height);
  for (gint i = 0; i < input->width * input->height; i++)
    output->cells[i] = input->cells[i] % modulus[setting];
  return output;
}

#define VALID_MAX .property = "valid-max", .settings = {"60000", "100"}
#define TURN                                                                                       \
  .property = "video-direction", .settings = {"ul-lr", "90r"}, .make = turn, .swaps_axes = TRUE

static const Stage reduce = {"cudareduce", VALID_MAX, .agrees = sums_agree};
static const Stage halves = {"cudablockdist regions=\"half,columns=1,rows=2\"", VALID_MAX,
                             .agrees = halves_agree};
static const Stage change = {"cudablockdist compare=previous", VALID_MAX, .agrees = change_agrees,
                             .needs_earlier = TRUE};
static const Stage pairdist = {"cudapairdist compare=previous", .property = "upper-cutoff",
                               .settings = {"1e9", "330.5"}, .agrees = distances_agree,
                               .needs_earlier = TRUE};
static const Stage transpose = {"cudatranspose", TURN};
static const Stage in_place = {"cudatranspose in-place=true", TURN};
static const Stage map = {"cudamap", .property = "modulus", .settings = {"97", "11"},
                          .make = take_remainder};

const Subject subjects[] = {
    {"cudareduce", .stages = {&reduce}},
    {"cudablockdist-regions", .stages = {&halves}},
    {"cudablockdist-previous", .stages = {&change}},
    {"cudapairdist", .stages = {&pairdist}},
    {"cudatranspose", .stages = {&transpose}},
    {"cudatranspose-in-place", .stages = {&in_place}},
    {"cudamap", .stages = {&map}},
    {"chain", .stages = {&reduce, &in_place, &change, &map, &pairdist}},
    {"metricsgate", {&reduce}, "metricsgate field=count min=1 pre-frames=2", OUTPUT_FRAMES},
    {"metricsenc", {&reduce}, "metricsenc", OUTPUT_TEXT},
    {"matrixview", {&reduce}, "matrixview", OUTPUT_PICTURES},
};
const guint n_subjects = G_N_ELEMENTS(subjects);

const Subject *subject_named(const gchar *name) {
  const Subject *subject = subjects;
  while (!g_str_equal(subject->name, name))
    g_assert_true(++subject < subjects + n_subjects);
  return subject;
}

guint subject_length(const Subject *subject) {
  guint length = 0;
  while (subject->stages[length])
    length++;
  return length;
}

GPtrArray *records_on(GstBuffer *buffer) {
  GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)gst_structure_free);
  for (guint i = 0; i < cuda_matrix_table_count(buffer); i++) {
    g_auto(CudaMatrixTable) table = {0};
    g_assert_true(cuda_matrix_table_map(&table, buffer, i));
    for (gint64 row = 0; row < table.n_rows; row++)
      g_ptr_array_add(records, gst_cuda_matrix_record_to_structure(&table, row));
  }
  return records;
}

/* The whole numbers of a line of JSON, as a record. */
static GstStructure *record_in_text(GstBuffer *buffer) {
  static const gchar *const fields[] = {"frame", "width", "height", "count",
                                        "sum",   "max_x", "max_y"};
  gsize size = gst_buffer_get_size(buffer);
  g_autofree gchar *text = g_malloc0(size + 1);
  gst_buffer_extract(buffer, 0, text, size);
  g_assert_true(strchr(text, '\n') == text + size - 1);
  GstStructure *record = gst_structure_new_empty("line");
  for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
    g_autofree gchar *key = g_strdup_printf("\"%s\":", fields[i]);
    const gchar *found = strstr(text, key);
    g_assert_nonnull(found);
    gst_structure_set(record, fields[i], G_TYPE_INT64,
                      g_ascii_strtoll(found + strlen(key), NULL, 10), NULL);
  }
  return record;
}

guint64 subject_number_of(const Subject *subject, GstBuffer *output) {
  if (subject->output != OUTPUT_TEXT)
    return GST_BUFFER_OFFSET(output);
  g_autoptr(GstStructure) record = record_in_text(output);
  return (guint64)int_field(record, "frame");
}

/* For outputs whose caps do not tell the frame's size. */
static Verdict judge_sums(const GstStructure *record, const Expectation *expected) {
  Shape shape = {(gint)int_field(record, "width"), (gint)int_field(record, "height"), 2};
  g_autoptr(Matrix) frame = matrix_of_frame(expected->number, shape);
  return sums_agree(record, frame, NULL, expected->setting) ? VERDICT_RIGHT : VERDICT_WRONG;
}

static gboolean belongs_to(const GstStructure *record, GstBuffer *buffer, guint64 number) {
  guint64 pts = GST_CLOCK_TIME_NONE;
  gst_structure_get_uint64(record, "pts", &pts);
  return int_field(record, "frame") == (gint64)number && pts == GST_BUFFER_PTS(buffer);
}

static void advance(Matrix **matrix, const Stage *stage, gint setting) {
  g_autoptr(Matrix) input = *matrix;
  *matrix = stage->make(input, setting);
}

static Shape input_shape(const Subject *subject, Shape shape) {
  for (const Stage *const *stage = subject->stages; *stage; stage++) {
    if ((*stage)->swaps_axes)
      shape = (Shape){shape.height, shape.width, shape.cell_size};
  }
  return shape;
}

/* The frame that must come out; NULL where a record is wrong, missing or one too many. */
static Matrix *follow_stages(const Subject *subject, GstBuffer *output,
                             const Expectation *expected) {
  Shape shape = input_shape(subject, expected->shape);
  g_autoptr(Matrix) frame = matrix_of_frame(expected->number, shape);
  g_autoptr(Matrix) earlier = matrix_of_frame(expected->number - 1, shape);
  g_autoptr(GPtrArray) records = records_on(output);
  guint count = records->len, next = 0;
  for (guint i = 0; subject->stages[i]; i++) {
    const Stage *stage = subject->stages[i];
    gint setting = i == 0 ? expected->setting : 0;
    if (stage->make) {
      advance(&frame, stage, setting);
      advance(&earlier, stage, setting);
    } else if (expected->has_earlier || !stage->needs_earlier) {
      const GstStructure *record = next < count ? records->pdata[next++] : NULL;
      if (!record || !belongs_to(record, output, expected->number) ||
          !stage->agrees(record, frame, earlier, setting))
        return NULL;
    }
  }
  return next == count ? g_steal_pointer(&frame) : NULL;
}

Verdict subject_judge(const Subject *subject, GstBuffer *output, const Expectation *expected,
                      gboolean looks) {
  if (subject->output == OUTPUT_TEXT) {
    g_autoptr(GstStructure) record = record_in_text(output);
    return judge_sums(record, expected);
  }
  if (subject->output == OUTPUT_PICTURES) {
    g_assert_cmpuint(gst_buffer_get_size(output), >=,
                     (gsize)expected->shape.width * expected->shape.height * 3);
    g_autoptr(GPtrArray) records = records_on(output);
    return judge_sums(records->pdata[0], expected);
  }
  g_autoptr(Matrix) frame = follow_stages(subject, output, expected);
  if (!frame || !looks)
    return frame ? VERDICT_RIGHT : VERDICT_WRONG;
  g_autoptr(Matrix) found = matrix_in_buffer(output, expected->shape);
  if (!found)
    return VERDICT_UNREADABLE;
  return matrix_equal(found, frame) ? VERDICT_RIGHT : VERDICT_WRONG;
}

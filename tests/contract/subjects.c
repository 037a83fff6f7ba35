#include "tests/contract/subjects.h"

#include <math.h>
#include <string.h>

#include "caps/ops/list.h"
#include "plugin/results/message.h"

gint64 int_field(const GstStructure *record, const gchar *field) {
  gint64 value = -1;
  gst_structure_get_int64(record, field, &value);
  return value;
}

gboolean has_about(const GstStructure *record, const gchar *field, gdouble expected) {
  gdouble value;
  return gst_structure_get_double(record, field, &value) &&
         fabs(value - expected) <= 1e-9 * fabs(expected);
}

#define DECLARE(name, Job) extern const Stage name##_stages[];
#define LIST(name, Job) name##_stages,
CM_OPERATIONS(DECLARE)

enum { MOST_SUBJECTS = 64 };
static Subject subjects[MOST_SUBJECTS + 1];

static const Stage *stage_named(const gchar *name) {
  return subject_named(name)->stages[0];
}

const Subject *all_subjects(void) {
  static const Stage *const operations[] = {CM_OPERATIONS(LIST)};
  if (subjects[0].name)
    return subjects;
  Subject *next = subjects;
  for (gsize i = 0; i < G_N_ELEMENTS(operations); i++) {
    for (const Stage *stage = operations[i]; stage->name; stage++)
      *next++ = (Subject){stage->name, .stages = {stage}};
  }
  const Stage *reduce = stage_named("cudareduce");
  const Subject longer[] = {
      {"chain", .stages = {reduce, stage_named("cudatranspose-in-place"),
                           stage_named("cudablockdist-previous"), stage_named("cudamap"),
                           stage_named("cudapairdist")}},
      {"metricsgate", {reduce}, "metricsgate field=count min=1 pre-frames=2", OUTPUT_FRAMES},
      {"metricsenc", {reduce}, "metricsenc", OUTPUT_TEXT},
      {"matrixview", {reduce}, "matrixview", OUTPUT_PICTURES},
  };
  g_assert_true(next + G_N_ELEMENTS(longer) <= subjects + MOST_SUBJECTS);
  memcpy(next, longer, sizeof longer);
  return subjects;
}

const Subject *subject_named(const gchar *name) {
  const Subject *subject = subjects;
  while (!g_str_equal(subject->name, name))
    g_assert_nonnull((++subject)->name);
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
  return subject_named("cudareduce")->stages[0]->agrees(record, frame, NULL, expected->setting)
             ? VERDICT_RIGHT
             : VERDICT_WRONG;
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
    if (stage->combine) {
      g_autoptr(Matrix) input = frame;
      frame = stage->combine(input, expected->has_earlier ? earlier : NULL, setting);
    } else if (stage->make) {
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

/* The elements under test, and what plain loops say that they must put out. */
#pragma once

#include "tests/contract/frames.h"

/* One compute element. It has a property that the cases change while it plays. Each operation
 * defines NAME_stages in ops/NAME.c, an array that ends with an empty one. */
typedef struct {
  const gchar *name, *description;
  const gchar *property, *settings[2];
  /* A transform: the output for the setting with that index. */
  Matrix *(*make)(const Matrix *input, gint setting);
  /* In its place: the same of two frames, of which the first has no `earlier`. */
  Matrix *(*combine)(const Matrix *input, const Matrix *earlier, gint setting);
  gint state_bytes; /* that it keeps for each cell */
  gboolean swaps_axes;
  /* A meter: whether its record is right. */
  gboolean (*agrees)(const GstStructure *record, const Matrix *frame, const Matrix *earlier,
                     gint setting);
  gboolean needs_earlier;
  guint extras; /* operations that it launches beside its own */
} Stage;

typedef enum { OUTPUT_FRAMES, OUTPUT_TEXT, OUTPUT_PICTURES } Output;

/* Compute elements in a row, and maybe another element after them. */
typedef struct {
  const gchar *name;
  const Stage *stages[6]; /* ends with NULL */
  const gchar *follower;
  Output output;
} Subject;

/* Every operation's stages, each alone, and some chains. It ends with an empty one. */
const Subject *all_subjects(void);
/* After that has been called. */
const Subject *subject_named(const gchar *name);
guint subject_length(const Subject *subject);

/* What is known of a buffer that came out. */
typedef struct {
  guint64 number;
  Shape shape; /* by its caps */
  gboolean has_earlier;
  gint setting; /* of the first stage; the others have their first */
} Expectation;

typedef enum { VERDICT_RIGHT, VERDICT_WRONG, VERDICT_UNREADABLE } Verdict;

guint64 subject_number_of(const Subject *subject, GstBuffer *output);
/* Without `looks`, only the records are judged, and the buffer is not mapped. */
Verdict subject_judge(const Subject *subject, GstBuffer *output, const Expectation *expected,
                      gboolean looks);

/* The rows of all tables on a buffer, as GstStructures. */
GPtrArray *records_on(GstBuffer *buffer);
gint64 int_field(const GstStructure *record, const gchar *field);
gboolean has_about(const GstStructure *record, const gchar *field, gdouble expected);

/* Watches a pad after the subject, and the bus. A wrong frame or record ends the program. */
#pragma once

#include <stdatomic.h>

#include "tests/contract/suite.h"

typedef struct {
  const Subject *subject;
  GstElement *pipeline;

  atomic_bool blind;          /* judge the records, but map no frame */
  atomic_bool either_setting; /* the first stage's property is being changed */
  atomic_bool may_be_unreadable;
  atomic_bool may_miss_frames;
  atomic_bool delays_an_error; /* the next one, on its way to the bus; cleared as that begins */

  atomic_uint frames, unreadable, warnings, errors, ends;
  atomic_uint frames_at_error;               /* when the first was posted */
  _Atomic guint64 first_number, last_number; /* since the last flush */

  GMutex lock; /* over the rest */
  GString *story;
  GPtrArray *messages; /* errors, warnings and records */
  Shape shape;
  gboolean has_earlier, is_fresh;
} Witness;

/* Makes the pipeline, which is left in NULL. */
Witness *witness_new(const Subject *subject, const gchar *description);
/* Stops the pipeline and frees it. Errors that nobody has claimed end the program. */
void witness_free(Witness *witness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Witness, witness_free)

void witness_watch(Witness *witness, GstPad *pad);

/* Not a reference. */
GstElement *witness_element(Witness *witness, const gchar *name);
/* Returns once the change is complete, but for the preroll. */
void witness_set_state(Witness *witness, GstState state);
guint64 witness_statistic(Witness *witness, const gchar *element, const gchar *field);

/* Holds what has passed since the last call against words: events' names and frames' numbers. */
void witness_expect(Witness *witness, const gchar *story);
void witness_forget_story(Witness *witness);

/* Takes the messages of a type that have been posted. */
GPtrArray *witness_claim(Witness *witness, GstMessageType type);
/* Claims the errors: the first has the words, and no element has posted two. Returns how many have
 * the words: an element upstream may add that its stream has stopped, as any source does. */
guint witness_expect_error(Witness *witness, const gchar *words);
void witness_expect_no_error(Witness *witness);
/* Of an error or a warning. */
gboolean message_says(GstMessage *message, const gchar *words);

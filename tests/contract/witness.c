#include "tests/contract/witness.h"

#include <string.h>

#define LOCKED(witness)                                                                            \
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(witness)->lock)

static GstBusSyncReply hear(GstBus *bus, GstMessage *message, gpointer data) {
  Witness *witness = data;
  GstMessageType type = GST_MESSAGE_TYPE(message);
  if (type == GST_MESSAGE_ERROR && atomic_exchange(&witness->delays_an_error, FALSE))
    g_usleep(50 * G_TIME_SPAN_MILLISECOND);
  LOCKED(witness);
  if (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING || type == GST_MESSAGE_ELEMENT)
    g_ptr_array_add(witness->messages, gst_message_ref(message));
  if (type == GST_MESSAGE_ERROR && witness->errors == 0)
    witness->frames_at_error = witness->frames;
  witness->errors += type == GST_MESSAGE_ERROR;
  witness->warnings += type == GST_MESSAGE_WARNING;
  witness->ends += type == GST_MESSAGE_EOS;
  gst_message_unref(message);
  return GST_BUS_DROP;
}

static GPtrArray *messages_new(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)gst_message_unref);
}

Witness *witness_new(const Subject *subject, const gchar *description) {
  Witness *witness = g_new0(Witness, 1);
  g_autoptr(GError) error = NULL;
  GstElement *parsed = gst_parse_launch(description, &error);
  g_assert_no_error(error);
  witness->pipeline =
      gst_object_ref_sink(GST_IS_PIPELINE(parsed) ? parsed : gst_pipeline_new(NULL));
  if (witness->pipeline != parsed)
    gst_bin_add(GST_BIN(witness->pipeline), parsed);
  witness->subject = subject;
  witness->story = g_string_new(NULL);
  witness->messages = messages_new();
  witness->is_fresh = TRUE;
  g_mutex_init(&witness->lock);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(witness->pipeline), hear, witness, NULL);
  return witness;
}

static gchar *text_of(GstMessage *message) {
  g_autoptr(GError) error = NULL;
  g_autofree gchar *detail = NULL;
  (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR
       ? gst_message_parse_error
       : gst_message_parse_warning)(message, &error, &detail);
  return g_strdup_printf("%s: %s (%s)", GST_MESSAGE_SRC_NAME(message), error->message,
                         detail ? detail : "");
}

gboolean message_says(GstMessage *message, const gchar *words) {
  g_autofree gchar *text = text_of(message);
  return strstr(text, words) != NULL;
}

void witness_expect_no_error(Witness *witness) {
  g_autoptr(GPtrArray) errors = witness_claim(witness, GST_MESSAGE_ERROR);
  if (errors->len > 0)
    g_error("an unexpected error from %s", text_of(errors->pdata[0]));
}

void witness_free(Witness *witness) {
  witness_set_state(witness, GST_STATE_NULL);
  witness_expect_no_error(witness);
  gst_object_unref(witness->pipeline);
  g_ptr_array_unref(witness->messages);
  g_string_free(witness->story, TRUE);
  g_mutex_clear(&witness->lock);
  g_free(witness);
}

static void tell(Witness *witness, const gchar *word) {
  g_string_append_printf(witness->story, "%s%s", witness->story->len ? " " : "", word);
}

static Expectation expect_frame(Witness *witness, guint64 number) {
  LOCKED(witness);
  if (number == 0 || witness->is_fresh)
    witness->first_number = number;
  else if (!witness->may_miss_frames)
    g_assert_cmpuint(number, ==, witness->last_number + 1);
  Expectation expected = {number, witness->shape, witness->has_earlier && number > 0, 0};
  witness->has_earlier = TRUE;
  witness->is_fresh = FALSE;
  return expected;
}

static void see_frame(Witness *witness, GstBuffer *buffer) {
  guint64 number = subject_number_of(witness->subject, buffer);
  Expectation expected = expect_frame(witness, number);
  /* A failed map posts a message, so the lock is not held here. */
  Verdict verdict = subject_judge(witness->subject, buffer, &expected, !witness->blind);
  expected.setting = 1;
  if (verdict == VERDICT_WRONG && witness->either_setting)
    verdict = subject_judge(witness->subject, buffer, &expected, !witness->blind);
  if (verdict == VERDICT_WRONG || (verdict == VERDICT_UNREADABLE && !witness->may_be_unreadable)) {
    g_autoptr(GPtrArray) records = records_on(buffer);
    for (guint i = 0; i < records->len; i++)
      gst_printerrln("%" GST_PTR_FORMAT, records->pdata[i]);
    g_error("frame %" G_GUINT64_FORMAT ", with those records, is wrong or unreadable", number);
  }

  g_autofree gchar *word = g_strdup_printf("%" G_GUINT64_FORMAT, number);
  LOCKED(witness);
  tell(witness, word);
  witness->last_number = number;
  witness->unreadable += verdict == VERDICT_UNREADABLE;
  witness->frames++;
}

static void see_event(Witness *witness, GstEvent *event) {
  LOCKED(witness);
  /* matrixview chooses its size again once it has seen a frame. */
  if (witness->subject->output != OUTPUT_PICTURES || GST_EVENT_TYPE(event) != GST_EVENT_CAPS ||
      !strstr(witness->story->str, "caps"))
    tell(witness, GST_EVENT_TYPE_NAME(event));
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    witness->has_earlier = FALSE;
    witness->is_fresh = TRUE;
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    Shape shape = shape_from_caps(caps);
    witness->has_earlier &= memcmp(&shape, &witness->shape, sizeof shape) == 0;
    witness->shape = shape;
  }
}

static void see_buffer(Witness *witness, GstBuffer *buffer) {
  if (gst_buffer_get_size(buffer) > 0) {
    see_frame(witness, buffer);
  } else {
    LOCKED(witness);
    tell(witness, "empty");
  }
}

static GstPadProbeReturn see(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Witness *witness = data;
  if (GST_IS_EVENT(info->data)) {
    see_event(witness, info->data);
  } else if (GST_IS_BUFFER_LIST(info->data)) {
    for (guint i = 0; i < gst_buffer_list_length(info->data); i++)
      see_buffer(witness, gst_buffer_list_get(info->data, i));
  } else {
    see_buffer(witness, info->data);
  }
  return GST_PAD_PROBE_OK;
}

void witness_watch(Witness *witness, GstPad *pad) {
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH, see,
                    witness, NULL);
}

GstElement *witness_element(Witness *witness, const gchar *name) {
  GstElement *element = gst_bin_get_by_name(GST_BIN(witness->pipeline), name);
  g_assert_nonnull(element);
  gst_object_unref(element);
  return element;
}

void witness_set_state(Witness *witness, GstState state) {
  if (gst_element_set_state(witness->pipeline, state) != GST_STATE_CHANGE_FAILURE)
    return;
  g_autoptr(GPtrArray) errors = witness_claim(witness, GST_MESSAGE_ERROR);
  g_error("the change to %s failed: %s", gst_element_state_get_name(state),
          errors->len ? text_of(errors->pdata[0]) : "no error was posted");
}

guint64 witness_statistic(Witness *witness, const gchar *element, const gchar *field) {
  g_autoptr(GstStructure) stats = NULL;
  guint64 value = 0;
  g_object_get(witness_element(witness, element), "stats", &stats, NULL);
  g_assert_true(gst_structure_get_uint64(stats, field, &value));
  return value;
}

void witness_expect(Witness *witness, const gchar *story) {
  LOCKED(witness);
  g_assert_cmpstr(witness->story->str, ==, story);
  g_string_truncate(witness->story, 0);
}

void witness_forget_story(Witness *witness) {
  LOCKED(witness);
  g_string_truncate(witness->story, 0);
}

GPtrArray *witness_claim(Witness *witness, GstMessageType type) {
  GPtrArray *claimed = messages_new();
  LOCKED(witness);
  for (guint i = 0; i < witness->messages->len;) {
    if (GST_MESSAGE_TYPE(witness->messages->pdata[i]) == type)
      g_ptr_array_add(claimed, g_ptr_array_steal_index(witness->messages, i));
    else
      i++;
  }
  if (type == GST_MESSAGE_ERROR)
    witness->errors = 0;
  return claimed;
}

guint witness_expect_error(Witness *witness, const gchar *words) {
  g_autoptr(GPtrArray) errors = witness_claim(witness, GST_MESSAGE_ERROR);
  g_assert_cmpuint(errors->len, >, 0);
  if (!message_says(errors->pdata[0], words))
    g_error("the first error lacks \"%s\": %s", words, text_of(errors->pdata[0]));
  guint count = 0;
  for (guint i = 0; i < errors->len; i++) {
    count += message_says(errors->pdata[i], words);
    for (guint j = 0; j < i; j++) {
      if (GST_MESSAGE_SRC(errors->pdata[i]) == GST_MESSAGE_SRC(errors->pdata[j]))
        g_error("a second error from %s", text_of(errors->pdata[i]));
    }
  }
  return count;
}

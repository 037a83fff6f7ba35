/* How the benchmark's programs end on an error. */
#pragma once

#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>

static inline G_NORETURN void fail(const gchar *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

/* A synchronous handler for a bus. */
static inline GstBusSyncReply fail_on_error(GstBus *bus, GstMessage *message, gpointer unused) {
  GError *error = NULL;
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR)
    return GST_BUS_DROP;
  gst_message_parse_error(message, &error, NULL);
  fail(error->message);
}

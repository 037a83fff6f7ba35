#include "plugin/dectris/settings.h"

#include "plugin/common/property.h"

enum {
  PROP_URI = STREAM2_PROP_STATS + 1,
  PROP_CHANNEL,
  PROP_SERIES,
  PROP_BACKLOG,
  PROP_WARN_AFTER,
  PROP_TIMEOUT
};
enum { MOST_SECONDS = 1000000000 };

void gst_cuda_matrix_stream2_settings_install(GObjectClass *object_class) {
  const Stream2Settings defaults = GST_CUDA_MATRIX_STREAM2_DEFAULTS;
  const GParamFlags ready = GST_CUDA_MATRIX_PARAM_READY;
  GParamSpec *specs[] = {
      [PROP_URI] = g_param_spec_string(
          "uri", "URI", "The detector's stream, as tcp://HOST:PORT; its port is 31001", NULL,
          ready),
      [PROP_CHANNEL] = g_param_spec_uint(
          "channel", "Channel", "Which of the detector's active thresholds to take, from 0", 0,
          G_MAXINT, 0, ready),
      [PROP_SERIES] = g_param_spec_uint("series", "Series",
                                        "How many series to take before the stream ends; 0 for "
                                        "all. With any but 1, records have the field series",
                                        0, G_MAXUINT, defaults.series, ready),
      [PROP_BACKLOG] = g_param_spec_uint(
          "backlog", "Backlog", "How many messages may wait here before the detector is held up", 1,
          G_MAXINT, defaults.backlog, ready),
      [PROP_WARN_AFTER] = g_param_spec_double(
          "warn-after", "Warn after",
          "Seconds of silence, within a series or with no connection, before a warning; 0 for none",
          0, MOST_SECONDS, defaults.warn_after, ready),
      [PROP_TIMEOUT] = g_param_spec_double(
          "timeout", "Timeout", "Seconds of any silence before an error; 0 waits for ever", 0,
          MOST_SECONDS, 0, ready),
      [STREAM2_PROP_STATS] =
          g_param_spec_boxed("stats", "Statistics",
                             "Counts since the start: frames-out, missing, "
                             "out-of-order, series, bytes-in and disconnections",
                             GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)};
  g_object_class_install_properties(object_class, G_N_ELEMENTS(specs), specs);
}

gpointer gst_cuda_matrix_stream2_setting(Stream2Settings *settings, guint id) {
  gpointer members[] = {
      [PROP_URI] = (gpointer)&settings->uri,     [PROP_CHANNEL] = &settings->channel,
      [PROP_SERIES] = &settings->series,         [PROP_BACKLOG] = &settings->backlog,
      [PROP_WARN_AFTER] = &settings->warn_after, [PROP_TIMEOUT] = &settings->timeout};
  return members[id];
}

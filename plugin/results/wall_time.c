#include "plugin/results/wall_time.h"

#include <time.h>

#define UNIX_CLOCK "timestamp/x-unix"
#define NTP_TIME_OF_1970 (G_GUINT64_CONSTANT(2208988800) * GST_SECOND)

/* Other clocks, a camera's own or PTP, tell no date without an offset that the meta lacks. */
static gboolean find_reference(GstBuffer *frame, gint64 *time) {
  gpointer state = NULL;
  for (GstMeta *each; (each = gst_buffer_iterate_meta_filtered(
                           frame, &state, GST_REFERENCE_TIMESTAMP_META_API_TYPE));) {
    const GstReferenceTimestampMeta *meta = (GstReferenceTimestampMeta *)each;
    if (gst_caps_get_size(meta->reference) == 0 || !GST_CLOCK_TIME_IS_VALID(meta->timestamp))
      continue;
    const GstStructure *clock = gst_caps_get_structure(meta->reference, 0);
    gboolean ntp = gst_structure_has_name(clock, "timestamp/x-ntp");
    *time = (gint64)(meta->timestamp - (ntp ? NTP_TIME_OF_1970 : 0));
    if ((ntp || gst_structure_has_name(clock, UNIX_CLOCK)) && *time >= 0)
      return TRUE;
  }
  return FALSE;
}

static gint64 now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return (gint64)GST_TIMESPEC_TO_TIME(time);
}

gint64 gst_cuda_matrix_wall_time(GstBuffer *frame) {
  gint64 time;
  return find_reference(frame, &time) ? time : now();
}

void gst_cuda_matrix_wall_time_keep(GstBuffer *frame) {
  gint64 time;
  if (find_reference(frame, &time))
    return;
  g_autoptr(GstCaps) clock = gst_caps_new_empty_simple(UNIX_CLOCK);
  gst_buffer_add_reference_timestamp_meta(frame, clock, (GstClockTime)now(), GST_CLOCK_TIME_NONE);
}

void gst_cuda_matrix_wall_time_text(gint64 time, gchar text[GST_CUDA_MATRIX_WALL_TIME_SIZE]) {
  time_t seconds = time / GST_SECOND;
  struct tm parts;
  gsize length =
      strftime(text, GST_CUDA_MATRIX_WALL_TIME_SIZE, "%FT%T", gmtime_r(&seconds, &parts));
  g_snprintf(text + length, GST_CUDA_MATRIX_WALL_TIME_SIZE - length, ".%09dZ",
             (gint)(time % GST_SECOND));
}

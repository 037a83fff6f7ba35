#include "plugin/core/traffic.h"

#include "plugin/core/error.h"

/* The application's bus handler runs in the thread that posts, and may be waiting for this one. */
#define LONGEST_POSTING (5 * G_TIME_SPAN_SECOND)

static const gchar *const way_names[] = {
    [GST_CUDA_MATRIX_WAY_NONE] = "none",
    [GST_CUDA_MATRIX_WAY_HOST] = "host",
    [GST_CUDA_MATRIX_WAY_CUDA_MEMORY] = "cuda-memory",
    [GST_CUDA_MATRIX_WAY_RESIDENT] = "resident",
    [GST_CUDA_MATRIX_WAY_POOL] = "pinned-pool",
    [GST_CUDA_MATRIX_WAY_PINNED_IN_PLACE] = "pinned-in-place",
    [GST_CUDA_MATRIX_WAY_STAGED] = "staged",
};

GstCudaMatrixTraffic *gst_cuda_matrix_traffic_new(GstElement *element) {
  GstCudaMatrixTraffic *traffic = g_atomic_rc_box_new0(GstCudaMatrixTraffic);
  g_weak_ref_init(&traffic->element, element);
  g_mutex_init(&traffic->lock);
  g_cond_init(&traffic->posted);
  return traffic;
}

static void traffic_finalize(gpointer data) {
  GstCudaMatrixTraffic *traffic = data;
  g_weak_ref_clear(&traffic->element);
  g_mutex_clear(&traffic->lock);
  g_cond_clear(&traffic->posted);
}

GstCudaMatrixTraffic *gst_cuda_matrix_traffic_ref(GstCudaMatrixTraffic *traffic) {
  return g_atomic_rc_box_acquire(traffic);
}

void gst_cuda_matrix_traffic_unref(GstCudaMatrixTraffic *traffic) {
  g_atomic_rc_box_release_full(traffic, traffic_finalize);
}

void gst_cuda_matrix_traffic_note_way(GstCudaMatrixTraffic *traffic, GstElement *element,
                                      GstCudaMatrixWay way) {
  if (traffic->way == way)
    return;
  traffic->way = way;
  GST_INFO_OBJECT(element, "frames now take the path \"%s\"", way_names[way]);
}

static void await_cause(GstCudaMatrixTraffic *traffic) {
  gint64 end = g_get_monotonic_time() + LONGEST_POSTING;
  gboolean in_time = TRUE;
  g_mutex_lock(&traffic->lock);
  while (in_time && traffic->poster && traffic->poster != g_thread_self())
    in_time = g_cond_wait_until(&traffic->posted, &traffic->lock, end);
  g_mutex_unlock(&traffic->lock);
}

/* FALSE if there has been an error before. */
static gboolean begin_posting(GstCudaMatrixTraffic *traffic) {
  g_mutex_lock(&traffic->lock);
  gboolean first = !atomic_exchange(&traffic->failed, TRUE);
  if (first)
    traffic->poster = g_thread_self();
  g_mutex_unlock(&traffic->lock);
  return first;
}

static void end_posting(GstCudaMatrixTraffic *traffic) {
  g_mutex_lock(&traffic->lock);
  traffic->poster = NULL;
  g_cond_broadcast(&traffic->posted);
  g_mutex_unlock(&traffic->lock);
}

void gst_cuda_matrix_traffic_post_error(GstCudaMatrixTraffic *traffic, GError *error) {
  g_autoptr(GstElement) element = g_weak_ref_get(&traffic->element);
  if (element && begin_posting(traffic)) {
    gst_cuda_matrix_post_error(element, error);
    end_posting(traffic);
  } else {
    GST_WARNING_OBJECT(element, "%s", error->message);
    g_error_free(error);
    await_cause(traffic);
  }
}

gboolean gst_cuda_matrix_traffic_has_failed(GstCudaMatrixTraffic *traffic) {
  if (!traffic->failed)
    return FALSE;
  await_cause(traffic);
  return TRUE;
}

GstStructure *gst_cuda_matrix_traffic_report(GstCudaMatrixTraffic *traffic) {
  guint64 frames_out = traffic->frames_out;
  const struct {
    const gchar *name;
    guint64 value;
  } counts[] = {
      {"frames-in", traffic->frames_in},
      {"frames-out", frames_out},
      {"uploads", traffic->uploads},
      {"bytes-up", traffic->bytes_up},
      {"downloads", traffic->downloads},
      {"bytes-down", traffic->bytes_down},
      {"time-per-frame", frames_out ? traffic->nanoseconds / frames_out : 0},
  };
  GstStructure *report = gst_structure_new("stats", "path", G_TYPE_STRING,
                                           way_names[atomic_load(&traffic->way)], NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(counts); i++)
    gst_structure_set(report, counts[i].name, G_TYPE_UINT64, counts[i].value, NULL);
  return report;
}

#include "plugin/device/stats.h"

#include "plugin/common/error.h"

/* The application's bus handler runs in the thread that posts, and may be waiting for this one. */
#define LONGEST_POSTING (5 * G_TIME_SPAN_SECOND)

static const gchar *const path_names[] = {
    [GST_CUDA_MATRIX_PATH_NONE] = "none",
    [GST_CUDA_MATRIX_PATH_HOST] = "host",
    [GST_CUDA_MATRIX_PATH_CUDA_MEMORY] = "cuda-memory",
    [GST_CUDA_MATRIX_PATH_RESIDENT] = "resident",
    [GST_CUDA_MATRIX_PATH_POOL] = "pinned-pool",
    [GST_CUDA_MATRIX_PATH_PINNED_IN_PLACE] = "pinned-in-place",
    [GST_CUDA_MATRIX_PATH_STAGED] = "staged",
};

GstCudaMatrixStats *gst_cuda_matrix_stats_new(GstElement *element) {
  GstCudaMatrixStats *stats = g_atomic_rc_box_new0(GstCudaMatrixStats);
  g_weak_ref_init(&stats->element, element);
  g_mutex_init(&stats->lock);
  g_cond_init(&stats->posted);
  return stats;
}

static void traffic_finalize(gpointer data) {
  GstCudaMatrixStats *stats = data;
  g_weak_ref_clear(&stats->element);
  g_mutex_clear(&stats->lock);
  g_cond_clear(&stats->posted);
}

GstCudaMatrixStats *gst_cuda_matrix_stats_ref(GstCudaMatrixStats *stats) {
  return g_atomic_rc_box_acquire(stats);
}

void gst_cuda_matrix_stats_unref(GstCudaMatrixStats *stats) {
  g_atomic_rc_box_release_full(stats, traffic_finalize);
}

void gst_cuda_matrix_stats_note_path(GstCudaMatrixStats *stats, GstElement *element,
                                     GstCudaMatrixPath path) {
  if (stats->path == path)
    return;
  stats->path = path;
  GST_INFO_OBJECT(element, "frames now take the path \"%s\"", path_names[path]);
}

static void await_cause(GstCudaMatrixStats *stats) {
  gint64 end = g_get_monotonic_time() + LONGEST_POSTING;
  gboolean in_time = TRUE;
  g_mutex_lock(&stats->lock);
  while (in_time && stats->poster && stats->poster != g_thread_self())
    in_time = g_cond_wait_until(&stats->posted, &stats->lock, end);
  g_mutex_unlock(&stats->lock);
}

/* FALSE if there has been an error before. */
static gboolean begin_posting(GstCudaMatrixStats *stats) {
  g_mutex_lock(&stats->lock);
  gboolean first = !atomic_exchange(&stats->failed, TRUE);
  if (first)
    stats->poster = g_thread_self();
  g_mutex_unlock(&stats->lock);
  return first;
}

static void end_posting(GstCudaMatrixStats *stats) {
  g_mutex_lock(&stats->lock);
  stats->poster = NULL;
  g_cond_broadcast(&stats->posted);
  g_mutex_unlock(&stats->lock);
}

void gst_cuda_matrix_stats_post_error(GstCudaMatrixStats *stats, GError *error) {
  g_autoptr(GstElement) element = g_weak_ref_get(&stats->element);
  if (element && begin_posting(stats)) {
    gst_cuda_matrix_post_error(element, error);
    end_posting(stats);
  } else {
    GST_WARNING_OBJECT(element, "%s", error->message);
    g_error_free(error);
    await_cause(stats);
  }
}

gboolean gst_cuda_matrix_stats_has_failed(GstCudaMatrixStats *stats) {
  if (!stats->failed)
    return FALSE;
  await_cause(stats);
  return TRUE;
}

GstStructure *gst_cuda_matrix_stats_to_structure(GstCudaMatrixStats *stats) {
  guint64 frames_out = stats->frames_out;
  const struct {
    const gchar *name;
    guint64 value;
  } counts[] = {
      {"frames-in", stats->frames_in},
      {"frames-out", frames_out},
      {"uploads", stats->uploads},
      {"bytes-up", stats->bytes_up},
      {"downloads", stats->downloads},
      {"bytes-down", stats->bytes_down},
      {"time-per-frame", frames_out ? stats->nanoseconds / frames_out : 0},
  };
  GstStructure *report = gst_structure_new("stats", "path", G_TYPE_STRING,
                                           path_names[atomic_load(&stats->path)], NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(counts); i++)
    gst_structure_set(report, counts[i].name, G_TYPE_UINT64, counts[i].value, NULL);
  return report;
}

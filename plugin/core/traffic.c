#include "plugin/core/traffic.h"

#include "plugin/core/error.h"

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
  return traffic;
}

static void traffic_finalize(gpointer traffic) {
  g_weak_ref_clear(&((GstCudaMatrixTraffic *)traffic)->element);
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

void gst_cuda_matrix_traffic_post_error(GstCudaMatrixTraffic *traffic, GError *error) {
  g_autoptr(GstElement) element = g_weak_ref_get(&traffic->element);
  if (element && !atomic_exchange(&traffic->failed, TRUE)) {
    gst_cuda_matrix_post_error(element, error);
  } else {
    GST_WARNING_OBJECT(element, "%s", error->message);
    g_error_free(error);
  }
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

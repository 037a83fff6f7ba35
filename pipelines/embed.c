/* Follows a moving spot with a region: frames go in through appsrc, and tables come out on the
 * buffers. See docs/embedding.md.
 *
 *   cc pipelines/embed.c -o embed $(pkg-config --cflags --libs cudamatrix gstreamer-app-1.0)
 */
#include <cudamatrix.h>
#include <dlfcn.h>
#include <gst/app/app.h>

enum { WIDTH = 320, HEIGHT = 240, FRAMES = 20, WINDOW = 48 };

/* Stands for the context that a CUDA application has already. NULL without a GPU. */
static gpointer make_application_context(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver)
    return NULL;
  int (*init)(unsigned flags) = dlsym(driver, "cuInit");
  int (*create)(gpointer *, unsigned flags, int device) = dlsym(driver, "cuCtxCreate_v2");
  gpointer context = NULL;
  return init(0) == 0 && create(&context, 0, 0) == 0 ? context : NULL;
}

/* With the CUDA toolkit's headers, include <gst/cuda/gstcudautils.h> and call these directly. */
static GstObject *share_context(GstElement *pipeline, gpointer cuda_context, int device) {
  void *library = dlopen("libgstcuda-1.0.so.0", RTLD_NOW);
  if (!library)
    return NULL;
  gboolean (*load)(void) = dlsym(library, "gst_cuda_load_library");
  GstObject *(*wrap)(gpointer, int) = dlsym(library, "gst_cuda_context_new_wrapped");
  GstContext *(*pack)(GstObject *) = dlsym(library, "gst_context_new_cuda_context");
  GstObject *shared = load() ? wrap(cuda_context, device) : NULL;
  g_autoptr(GstContext) context = shared ? pack(shared) : NULL;
  if (context)
    gst_element_set_context(pipeline, context);
  return shared;
}

static gboolean works_in(GstElement *pipeline, GstObject *shared) {
  g_autoptr(GstElement) meter = gst_bin_get_by_name(GST_BIN(pipeline), "meter");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(meter, "src");
  g_autoptr(GstQuery) query = gst_query_new_context("gst.cuda.context");
  GstContext *context = NULL;
  if (gst_pad_query(pad, query))
    gst_query_parse_context(query, &context);
  return context && shared == g_value_get_object(gst_structure_get_value(
                                  gst_context_get_structure(context), "gst.cuda.context"));
}

/* On a GPU the element offers a pool of pinned memory. The CPU reads any memory where it lies. */
static GstBufferPool *open_pool(GstElement *source, GstCaps *caps) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(source, "src");
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  GstBufferPool *pool = NULL;
  if (gst_pad_peer_query(pad, query) && gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
  g_printerr("Writing frames into %s memory.\n", pool ? "pinned" : "ordinary");
  if (!pool)
    pool = gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, sizeof(guint16) * WIDTH * HEIGHT, 0, 0);
  gst_buffer_pool_set_config(pool, config);
  gst_buffer_pool_set_active(pool, TRUE);
  return pool;
}

static void draw_spot(guint16 *cells, int frame) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) {
      int dx = x - (40 + 9 * frame), dy = y - (30 + 5 * frame);
      cells[y * WIDTH + x] = (guint16)MAX(0, 1000 + frame - 10 * (dx * dx + dy * dy));
    }
}

static gboolean push_frame(GstElement *source, GstBufferPool *pool, int frame) {
  g_autoptr(GstBuffer) buffer = NULL;
  GstMapInfo map;
  if (gst_buffer_pool_acquire_buffer(pool, &buffer, NULL) != GST_FLOW_OK ||
      !gst_buffer_map(buffer, &map, GST_MAP_WRITE))
    return FALSE;
  draw_spot((guint16 *)map.data, frame);
  gst_buffer_unmap(buffer, &map);
  GST_BUFFER_PTS(buffer) = gst_util_uint64_scale_int(frame, GST_SECOND, 30);
  return gst_app_src_push_buffer(GST_APP_SRC(source), g_steal_pointer(&buffer)) == GST_FLOW_OK;
}

static gboolean print_error(GstElement *pipeline) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
  g_autoptr(GError) error = NULL;
  if (!message)
    return FALSE;
  gst_message_parse_error(message, &error, NULL);
  g_printerr("%s\n", error->message);
  return TRUE;
}

/* An error does not wake appsink, so the bus is read while waiting. */
static GstSample *pull_frame(GstElement *pipeline, GstElement *sink) {
  GstSample *sample = NULL;
  while (!sample && !print_error(pipeline))
    sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 100 * GST_MSECOND);
  return sample;
}

static void print_record(const CudaMatrixTable *table, int row) {
  gint64 frame = 0, x = 0, y = 0, sum = 0;
  cuda_matrix_table_get_int64(table, row, "frame", &frame);
  cuda_matrix_table_get_int64(table, row, "x", &x);
  cuda_matrix_table_get_int64(table, row, "y", &y);
  cuda_matrix_table_get_int64(table, row, "sum", &sum);
  CudaMatrixColumn profiles = cuda_matrix_table_column(table, "row_sums");
  gsize length;
  const gint64 *row_sums = cuda_matrix_column_get_array(&profiles, row, &length);
  g_print("frame %d: window at %d,%d, sum %" G_GINT64_FORMAT ", middle row %" G_GINT64_FORMAT "\n",
          (int)frame, (int)x, (int)y, sum, row_sums ? row_sums[length / 2] : 0);
}

/* Any thread may do this while playing; it takes effect between two frames. */
static void move_window(GstElement *meter, double x, double y) {
  int left = CLAMP((int)(x + 0.5) - WINDOW / 2, 0, WIDTH - WINDOW);
  int top = CLAMP((int)(y + 0.5) - WINDOW / 2, 0, HEIGHT - WINDOW);
  g_autofree gchar *regions =
      g_strdup_printf("window,x=%d,y=%d,width=%d,height=%d", left, top, WINDOW, WINDOW);
  g_object_set(meter, "regions", regions, NULL);
}

static gboolean track(GstElement *pipeline) {
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_autoptr(GstElement) meter = gst_bin_get_by_name(GST_BIN(pipeline), "meter");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GstCaps) caps = gst_caps_new_simple(
      "application/x-matrix", "type", G_TYPE_STRING, "uint16", "width", G_TYPE_INT, WIDTH, "height",
      G_TYPE_INT, HEIGHT, "framerate", GST_TYPE_FRACTION, 30, 1, NULL);
  gst_app_src_set_caps(GST_APP_SRC(source), caps);
  move_window(meter, 40, 30);
  if (gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    return FALSE;

  g_autoptr(GstBufferPool) pool = open_pool(source, caps);
  int frame = 0;
  for (; frame < FRAMES; frame++) {
    g_autoptr(GstSample) sample =
        push_frame(source, pool, frame) ? pull_frame(pipeline, sink) : NULL;
    g_auto(CudaMatrixTable) table = {0};
    if (!sample || !cuda_matrix_table_map(&table, gst_sample_get_buffer(sample), 0))
      break;
    print_record(&table, 0);
    double x = cuda_matrix_table_get_double(&table, 0, "centroid_x");
    double y = cuda_matrix_table_get_double(&table, 0, "centroid_y");
    if (!isnan(x)) /* a dark window has no centroid */
      move_window(meter, x, y);
  }
  gst_buffer_pool_set_active(pool, FALSE);
  return frame == FRAMES;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline =
      gst_parse_launch("appsrc name=source format=time ! "
                       "cudareduce name=meter metrics=stats+moments+profiles ! "
                       "appsink name=sink sync=false",
                       &error);
  if (error) {
    g_printerr("%s. Install the plugin, or name its folder in GST_PLUGIN_PATH.\n", error->message);
    return 1;
  }
  gpointer cuda_context = make_application_context();
  g_autoptr(GstObject) shared = cuda_context ? share_context(pipeline, cuda_context, 0) : NULL;
  if (!shared)
    g_printerr("No CUDA context is shared: %s.\n",
               cuda_context ? "GStreamer's CUDA library is missing" : "there is no GPU");

  gboolean tracked = track(pipeline);
  if (shared && works_in(pipeline, shared))
    g_printerr("The element works in the application's CUDA context.\n");
  print_error(pipeline);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return tracked ? 0 : 1;
}

#include "plugin/base/base.h"

#include "plugin/base/backend_choice.h"
#include "plugin/base/query.h"
#include "plugin/base/stream.h"

enum {
  PROP_BACKEND = 1,
  PROP_ACTIVE_BACKEND,
  PROP_DEVICE_ID,
  PROP_FRAMES_IN_FLIGHT,
  PROP_THREADS,
  PROP_STATS,
};

enum { DEFAULT_DEPTH = 2, MOST_THREADS = 1024 };

typedef GstCudaMatrixState GstCudaMatrixBasePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstCudaMatrixBase, gst_cuda_matrix_base, GST_TYPE_ELEMENT)

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GstCudaMatrixBase *self = (GstCudaMatrixBase *)element;
  gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  GError *error = NULL;
  if (starting && !gst_cuda_matrix_open_backend(self, &error)) {
    gst_cuda_matrix_post_error(self, error);
    return GST_STATE_CHANGE_FAILURE;
  }
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_cuda_matrix_base_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starting && result == GST_STATE_CHANGE_FAILURE)) {
    gst_cuda_matrix_stream_forget(self);
    gst_cuda_matrix_close_backend(self);
  }
  return result;
}

static gpointer member_of(GObject *object, guint id) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(object);
  gpointer members[] = {
      [PROP_BACKEND] = &state->wanted.backend,     [PROP_ACTIVE_BACKEND] = &state->active,
      [PROP_DEVICE_ID] = &state->wanted.device_id, [PROP_FRAMES_IN_FLIGHT] = &state->wanted.depth,
      [PROP_THREADS] = &state->wanted.threads,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id == PROP_STATS)
    g_value_take_boxed(
        value, gst_cuda_matrix_stats_to_structure(gst_cuda_matrix_base_state(object)->stats));
  else
    gst_cuda_matrix_member_load(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
}

static GType register_backends(void) {
  static const GEnumValue values[] = {
      {GST_CUDA_MATRIX_BACKEND_AUTO, "CUDA where a device works, otherwise the CPU", "auto"},
      {GST_CUDA_MATRIX_BACKEND_CUDA, "CUDA", "cuda"},
      {GST_CUDA_MATRIX_BACKEND_CPU, "The CPU", "cpu"},
      {0},
  };
  return g_enum_register_static("GstCudaMatrixBackend", values);
}

static void install_properties(GObjectClass *klass) {
  const GParamFlags at_start = GST_CUDA_MATRIX_PARAM_READY;
  const GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  GType backend = register_backends();
  GParamSpec *specs[] = {
      [PROP_BACKEND] = g_param_spec_enum(
          "backend", "Back end", "Where to compute; cuda without a usable device is an error",
          backend, GST_CUDA_MATRIX_BACKEND_AUTO, at_start),
      [PROP_ACTIVE_BACKEND] = g_param_spec_enum("active-backend", "Active back end",
                                                "Where the element computes, once it has started",
                                                backend, GST_CUDA_MATRIX_BACKEND_AUTO, read_only),
      [PROP_DEVICE_ID] =
          g_param_spec_int("cuda-device-id", "CUDA device",
                           "The GPU to use; -1 follows the neighbours, or else takes device 0", -1,
                           G_MAXINT, -1, at_start),
      [PROP_FRAMES_IN_FLIGHT] = g_param_spec_uint(
          "frames-in-flight", "Frames in flight",
          "How many frames' uploads, kernels and downloads overlap, and more if they are small; "
          "1 uses no thread of its own",
          1, GST_CUDA_MATRIX_MAX_DEPTH, DEFAULT_DEPTH, at_start),
      [PROP_THREADS] = g_param_spec_uint(
          "n-threads", "Threads",
          "CPU threads that compute a frame, or stage it for the GPU; 0 is automatic", 0,
          MOST_THREADS, 0, at_start),
      [PROP_STATS] = g_param_spec_boxed(
          "stats", "Statistics",
          "Since the start: frames-in, frames-out, the path by which the last frame reached the "
          "back end, uploads, bytes-up, downloads, bytes-down, and the mean time-per-frame in ns",
          GST_TYPE_STRUCTURE, read_only),
  };
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
}

static GstPad *add_pad(GstCudaMatrixBase *self, const gchar *name) {
  GstPad *pad = gst_pad_new_from_template(
      gst_element_class_get_pad_template(GST_ELEMENT_GET_CLASS(self), name), name);
  gst_pad_set_query_function(pad, gst_cuda_matrix_query);
  /* Caps without a frame rate are welcome, and the element says what is wrong with the rest. */
  GST_PAD_SET_ACCEPT_INTERSECT(pad);
  if (GST_CUDA_MATRIX_BASE_GET_CLASS(self)->passes_memory)
    GST_PAD_SET_PROXY_CAPS(pad);
  else
    GST_PAD_SET_ACCEPT_TEMPLATE(pad);
  gst_element_add_pad(GST_ELEMENT(self), pad);
  return pad;
}

/* GStreamer names an instance after its type, as in "cudamatrixreduce0". Records and users know it
 * by its factory, which has no "matrix". */
static void shorten_default_name(GstObject *self) {
  g_autofree gchar *type = g_ascii_strdown(G_OBJECT_TYPE_NAME(self) + strlen("Gst"), -1);
  const gchar *name = GST_OBJECT_NAME(self), *prefix = "cudamatrix";
  if (!g_str_has_prefix(type, prefix) || !g_str_has_prefix(name, type))
    return;
  g_autofree gchar *shorter = g_strconcat("cuda", name + strlen(prefix), NULL);
  gst_object_set_name(self, shorter);
}

/* The pads come from the final class's templates, which `init` cannot see. */
static void constructed(GObject *object) {
  GstCudaMatrixBase *self = (GstCudaMatrixBase *)object;
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  G_OBJECT_CLASS(gst_cuda_matrix_base_parent_class)->constructed(object);
  self->klass = G_OBJECT_GET_CLASS(self);
  shorten_default_name(GST_OBJECT(self));
  state->sink = add_pad(self, "sink");
  state->source = add_pad(self, "src");
  gst_cuda_matrix_stream_init(self);
}

static void finalize(GObject *object) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(object);
  gst_cuda_matrix_ring_clear(&state->ring);
  gst_cuda_matrix_stats_unref(state->stats);
  G_OBJECT_CLASS(gst_cuda_matrix_base_parent_class)->finalize(object);
}

void gst_cuda_matrix_base_class_add_pads(GstCudaMatrixBaseClass *klass, GstCaps *source) {
  g_autoptr(GstCaps) all = gst_cuda_matrix_caps_all(TRUE);
  g_autoptr(GstCaps) given = source;
  gst_element_class_add_pad_template(
      &klass->parent_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, all));
  gst_element_class_add_pad_template(
      &klass->parent_class,
      gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, given ? given : all));
}

static void gst_cuda_matrix_base_class_init(GstCudaMatrixBaseClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->constructed = constructed;
  object_class->finalize = finalize;
  klass->parent_class.change_state = change_state;
  install_properties(object_class);
}

static void gst_cuda_matrix_base_init(GstCudaMatrixBase *self) {
  GstCudaMatrixState *state = self->state = gst_cuda_matrix_base_get_instance_private(self);
  state->wanted = (GstCudaMatrixChoices){.device_id = -1, .depth = DEFAULT_DEPTH};
  state->stats = gst_cuda_matrix_stats_new(NULL);
  gst_segment_init(&state->segment, GST_FORMAT_UNDEFINED);
}

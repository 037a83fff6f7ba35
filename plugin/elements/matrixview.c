/**
 * SECTION:element-matrixview
 *
 * Draws each frame as a colour-mapped picture with axes and a colour bar. What the elements before
 * it measured is drawn too: regions, centroids and objects on the frame, profiles and the histogram
 * at its edges, the figures beside it, and below it a radial profile and `field` as a strip chart.
 *
 * The picture has the size that suits the first frame, unless the caps downstream ask for another,
 * and any of several RGB and YUV formats, so that sinks and encoders link without a converter.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudareduce metrics=stats+profiles+moments ! \
 *     matrixview field=mean ! pngenc ! multifilesink location=scan%03d.png
 */
#include <gst/base/gstbasetransform.h>

#include "caps/frame.h"
#include "plugin/common/error.h"
#include "plugin/common/followers.h"
#include "plugin/common/pad.h"
#include "plugin/common/property.h"
#include "plugin/common/warning.h"
#include "plugin/elements/elements.h"
#include "plugin/results/declarations.h"
#include "plugin/results/gap.h"
#include "plugin/view/picture.h"
#include "plugin/view/size.h"

#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define CAIRO_FORMATS "BGRx, BGRA"
#define CAIRO_VIDEO_FORMAT GST_VIDEO_FORMAT_BGRA
#define CAIRO_OPAQUE_FORMAT GST_VIDEO_FORMAT_BGRx
#else
#define CAIRO_FORMATS "xRGB, ARGB"
#define CAIRO_VIDEO_FORMAT GST_VIDEO_FORMAT_ARGB
#define CAIRO_OPAQUE_FORMAT GST_VIDEO_FORMAT_xRGB
#endif

#define SIDES "(int) [ 1, " G_STRINGIFY(GST_CUDA_MATRIX_LONGEST_PICTURE_SIDE) " ]"

static GstStaticPadTemplate source_template = GST_STATIC_PAD_TEMPLATE(
    "src", GST_PAD_SRC, GST_PAD_ALWAYS,
    GST_STATIC_CAPS("video/x-raw, format = (string) { " CAIRO_FORMATS
                    ", RGB, RGBx, RGBA, I420, NV12, Y444 }, "
                    "width = " SIDES ", height = " SIDES ", framerate = " GST_VIDEO_FPS_RANGE
                    ", interlace-mode = (string) progressive"));

G_DECLARE_FINAL_TYPE(GstMatrixView, gst_matrix_view, GST, MATRIX_VIEW, GstBaseTransform)

struct _GstMatrixView {
  GstBaseTransform parent;

  /* Guarded by the object lock. */
  GstCudaMatrixStyle requested;
  gboolean changed;

  /* The streaming thread's. */
  GstCudaMatrixStyle style; /* in force */
  GstCudaMatrixFormat input;
  GstVideoInfo output, canvas_info;
  GstVideoConverter *converter; /* with `canvas`, for the formats that cairo cannot draw */
  GstBuffer *canvas;
  double natural_width, natural_height;
  gint64 count;
  gboolean has_style, has_checked_gap;
  GstCudaMatrixPainter painter;
};

G_DEFINE_TYPE(GstMatrixView, gst_matrix_view, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(matrixview, "matrixview", GST_RANK_NONE, gst_matrix_view_get_type())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS(gst_matrix_view_parent_class)

/* A mistake is an error at the first frame. Later it is a warning, and the style stays as it
 * was. Crossed bounds are left in the properties, since the other may be set next. */
static gboolean follow_style(GstMatrixView *self, const GValue *declarations, GError **error) {
  g_auto(GstCudaMatrixStyle) style = {0};
  GST_OBJECT_LOCK(self);
  gboolean changed = self->changed || !self->has_style;
  if (changed)
    gst_cuda_matrix_style_assign(&style, &self->requested);
  self->changed = FALSE;
  GST_OBJECT_UNLOCK(self);
  if (!changed)
    return TRUE;
  gboolean named = gst_cuda_matrix_style_check_names(&style, &self->input, declarations, error);
  if (named && gst_cuda_matrix_style_check_bounds(&style, error)) {
    gst_cuda_matrix_style_assign(&self->style, &style);
    self->has_style = TRUE;
    return TRUE;
  }
  if (!self->has_style)
    return FALSE;
  GST_OBJECT_LOCK(self);
  if (!named && !self->changed)
    gst_cuda_matrix_style_assign(&self->requested, &self->style);
  GST_OBJECT_UNLOCK(self);
  gst_cuda_matrix_warn(self, "%s The picture goes on as it was.", (*error)->message);
  g_clear_error(error);
  return TRUE;
}

/* Only the frame rate ties a picture to its frame. */
static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter) {
  g_autoptr(GstCaps) all =
      gst_pad_get_pad_template_caps(direction == GST_PAD_SINK ? base->srcpad : base->sinkpad);
  g_autoptr(GstCaps) result = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    GstCaps *at_rate = gst_caps_copy(all);
    const GValue *rate = gst_structure_get_value(gst_caps_get_structure(caps, i), "framerate");
    if (rate)
      gst_caps_set_value(at_rate, "framerate", rate);
    result = gst_caps_merge(result, at_rate);
  }
  return gst_caps_intersect_full(filter ? filter : result, result, GST_CAPS_INTERSECT_FIRST);
}

static GstCaps *fixate_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  GstMatrixView *self = GST_MATRIX_VIEW(base);
  if (direction != GST_PAD_SINK)
    return gst_caps_fixate(other);
  /* With nothing downstream yet, the parent offers the frame's own caps. */
  if (other == caps)
    gst_caps_take(&other, transform_caps(base, direction, caps, NULL));
  /* In the template's order: an encoder's own may put a needless alpha channel first. */
  g_autoptr(GstCaps) offered = other;
  g_autoptr(GstCaps) ours = gst_pad_get_pad_template_caps(base->srcpad);
  GstCaps *chosen = gst_caps_make_writable(
      gst_caps_truncate(gst_caps_intersect_full(ours, offered, GST_CAPS_INTERSECT_FIRST)));
  GstStructure *fields = gst_caps_get_structure(chosen, 0);
  gst_cuda_matrix_picture_size_fixate(fields, self->natural_width, self->natural_height,
                                      self->style.margins);
  gst_structure_fixate_field_nearest_fraction(fields, "framerate", 0, 1);
  return gst_caps_fixate(chosen);
}

static void clear_canvas(GstMatrixView *self) {
  g_clear_pointer(&self->converter, gst_video_converter_free);
  gst_clear_buffer(&self->canvas);
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *in, GstCaps *out) {
  GstMatrixView *self = GST_MATRIX_VIEW(base);
  GError *error = NULL;
  if (!gst_cuda_matrix_format_from_caps(&self->input, in, &error)) {
    gst_cuda_matrix_post_error(self, error);
    return FALSE;
  }
  clear_canvas(self);
  return gst_video_info_from_caps(&self->output, out);
}

static gboolean transform_size(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               gsize size, GstCaps *other, gsize *other_size) {
  GstVideoInfo info;
  if (direction != GST_PAD_SINK || !gst_video_info_from_caps(&info, other))
    return FALSE;
  *other_size = info.size;
  return TRUE;
}

static gboolean propose_allocation(GstBaseTransform *base, GstQuery *decided, GstQuery *query) {
  gst_cuda_matrix_allow_layout_metas(query);
  return TRUE;
}

static gboolean decide_allocation(GstBaseTransform *base, GstQuery *query) {
  GstCaps *caps;
  GstVideoInfo info;
  gst_query_parse_allocation(query, &caps, NULL);
  if (!caps || !gst_video_info_from_caps(&info, caps))
    return FALSE;
  /* Downstream's pools are left alone: drawing reads the pixels back, which is slow in a device's
   * memory. */
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
  while (gst_query_get_n_allocation_params(query) > 0)
    gst_query_remove_nth_allocation_param(query, 0);
  g_autoptr(GstBufferPool) pool = gst_video_buffer_pool_new();
  gst_query_add_allocation_pool(query, pool, (guint)info.size, 0, 0);
  return PARENT_CLASS->decide_allocation(base, query);
}

/* The room that the plots need shows only on the first frame, so the size is agreed anew then. */
static GstFlowReturn submit_input_buffer(GstBaseTransform *base, gboolean discontinuous,
                                         GstBuffer *frame) {
  GstMatrixView *self = GST_MATRIX_VIEW(base);
  if (gst_cuda_matrix_is_placeholder(frame)) {
    GstEvent *gap = gst_cuda_matrix_gap_new(frame, &base->segment);
    gst_buffer_unref(frame);
    if (gap)
      gst_pad_push_event(base->srcpad, gap);
    return GST_FLOW_OK;
  }
  GError *error = NULL;
  gboolean has_caps = gst_pad_has_current_caps(base->sinkpad);
  if (!(has_caps ? follow_style(self, gst_cuda_matrix_declarations_of(frame), &error)
                 : gst_cuda_matrix_fail_without_caps(&error))) {
    gst_buffer_unref(frame);
    gst_cuda_matrix_post_error(self, error);
    return has_caps ? GST_FLOW_ERROR : GST_FLOW_NOT_NEGOTIATED;
  }
  if (self->count == 0) {
    g_auto(GstCudaMatrixSubject) subject = {0};
    if (gst_cuda_matrix_subject_init(&subject, &self->style, &self->input, frame, 0, NULL)) {
      gst_cuda_matrix_layout_natural_size(&subject, &self->natural_width, &self->natural_height);
      GST_DEBUG_OBJECT(self, "The first frame suits a picture of %gx%g", self->natural_width,
                       self->natural_height);
      gst_base_transform_reconfigure_src(base);
    }
  }
  return PARENT_CLASS->submit_input_buffer(base, discontinuous, frame);
}

static gboolean map_picture(GstVideoFrame *frame, const GstVideoInfo *info, GstBuffer *buffer,
                            GError **error) {
  if (buffer &&
      gst_video_frame_map(frame, info, buffer, GST_MAP_READWRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
    return TRUE;
  return GST_CUDA_MATRIX_FAIL(error, RESOURCE, WRITE, "Cannot map the picture's memory");
}

static gboolean draw(GstMatrixView *self, GstBuffer *frame, GstVideoFrame *canvas, GError **error) {
  g_auto(GstCudaMatrixSubject) subject = {0};
  CmPlane pixels = {canvas->data[0], canvas->info.width, canvas->info.height,
                    canvas->info.stride[0], sizeof(guint32)};
  GST_LOG_OBJECT(self, "Drawing %" GST_PTR_FORMAT, frame);
  return gst_cuda_matrix_subject_init(&subject, &self->style, &self->input, frame, self->count++,
                                      error) &&
         gst_cuda_matrix_painter_draw(&self->painter, &subject, &pixels, error);
}

static gboolean draw_and_convert(GstMatrixView *self, GstBuffer *frame, GstVideoFrame *picture,
                                 GError **error) {
  if (!self->converter) {
    gst_video_info_set_format(&self->canvas_info, CAIRO_OPAQUE_FORMAT, self->output.width,
                              self->output.height);
    self->canvas_info.fps_n = self->output.fps_n;
    self->canvas_info.fps_d = self->output.fps_d;
    self->converter = gst_video_converter_new(&self->canvas_info, &self->output, NULL);
    self->canvas = gst_buffer_new_allocate(NULL, self->canvas_info.size, NULL);
  }
  GstVideoFrame canvas;
  if (!map_picture(&canvas, &self->canvas_info, self->canvas, error))
    return FALSE;
  gboolean drawn = draw(self, frame, &canvas, error);
  if (drawn)
    gst_video_converter_frame(self->converter, &canvas, picture);
  gst_video_frame_unmap(&canvas);
  return drawn;
}

static GstFlowReturn transform(GstBaseTransform *base, GstBuffer *frame, GstBuffer *buffer) {
  GstMatrixView *self = GST_MATRIX_VIEW(base);
  GstVideoFormat format = GST_VIDEO_INFO_FORMAT(&self->output);
  gboolean direct = format == CAIRO_VIDEO_FORMAT || format == CAIRO_OPAQUE_FORMAT;
  GError *error = NULL;
  GstVideoFrame picture;
  if (map_picture(&picture, &self->output, buffer, &error)) {
    (direct ? draw : draw_and_convert)(self, frame, &picture, &error);
    gst_video_frame_unmap(&picture);
  }
  if (!error)
    return GST_FLOW_OK;
  gst_cuda_matrix_post_error(self, error);
  return GST_FLOW_ERROR;
}

/* Behind a gate, a mistake is reported at the first gap, and not only at the first hit. */
static gboolean sink_event(GstBaseTransform *base, GstEvent *event) {
  GstMatrixView *self = GST_MATRIX_VIEW(base);
  const GValue *declarations =
      GST_EVENT_TYPE(event) == GST_EVENT_GAP ? gst_cuda_matrix_gap_get_declarations(event) : NULL;
  GError *error = NULL;
  if (declarations && !self->has_checked_gap && gst_pad_has_current_caps(base->sinkpad)) {
    self->has_checked_gap = TRUE;
    if (!follow_style(self, declarations, &error))
      gst_cuda_matrix_post_error(self, error);
  }
  return PARENT_CLASS->sink_event(base, event);
}

/* The pictures are in no device's memory, so a survey of what reads the frames ends here. */
static gboolean answer_query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query) {
  return !gst_cuda_matrix_followers_answer(query, 0) && PARENT_CLASS->query(base, direction, query);
}

static gboolean start(GstBaseTransform *base) {
  GstMatrixView *self = GST_MATRIX_VIEW(base);
  self->count = 0;
  self->has_style = self->has_checked_gap = FALSE;
  self->natural_width = 1280;
  self->natural_height = 720;
  return TRUE;
}

static gboolean stop(GstBaseTransform *base) {
  clear_canvas(GST_MATRIX_VIEW(base));
  gst_cuda_matrix_painter_clear(&GST_MATRIX_VIEW(base)->painter);
  return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstMatrixView *self = GST_MATRIX_VIEW(object);
  GST_OBJECT_LOCK(self);
  gst_cuda_matrix_member_store(gst_cuda_matrix_style_member(&self->requested, id), value);
  self->changed = TRUE;
  GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(
      object, gst_cuda_matrix_style_member(&GST_MATRIX_VIEW(object)->requested, id), value);
}

static void finalize(GObject *object) {
  gst_cuda_matrix_style_clear(&GST_MATRIX_VIEW(object)->requested);
  gst_cuda_matrix_style_clear(&GST_MATRIX_VIEW(object)->style);
  G_OBJECT_CLASS(gst_matrix_view_parent_class)->finalize(object);
}

static void gst_matrix_view_class_init(GstMatrixViewClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  gst_cuda_matrix_style_install(object_class);

  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  g_autoptr(GstCaps) frames = gst_cuda_matrix_caps_all(TRUE);
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, frames));
  gst_element_class_add_static_pad_template(element_class, &source_template);
  gst_element_class_set_static_metadata(
      element_class, "Matrix view", "Filter/Converter/Video/Visualization",
      "Draws each frame as a colour-mapped picture, with its regions, profiles and figures",
      GST_CUDA_MATRIX_AUTHOR);

  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS(klass);
  base_class->transform_caps = transform_caps;
  base_class->fixate_caps = fixate_caps;
  base_class->set_caps = set_caps;
  base_class->transform_size = transform_size;
  base_class->propose_allocation = propose_allocation;
  base_class->decide_allocation = decide_allocation;
  base_class->submit_input_buffer = submit_input_buffer;
  base_class->transform = transform;
  base_class->sink_event = sink_event;
  base_class->query = answer_query;
  base_class->start = start;
  base_class->stop = stop;
}

static void gst_matrix_view_init(GstMatrixView *self) {
  gst_cuda_matrix_pad_excuse_stopping(GST_BASE_TRANSFORM_SINK_PAD(self));
  start(GST_BASE_TRANSFORM(self));
}

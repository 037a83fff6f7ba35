/**
 * SECTION:element-cudatranspose
 *
 * Transposes, turns or mirrors each frame. `video-direction` starts as `ul-lr`, the transpose, and
 * its other values do what videoflip's do. Caps, invalid cells, regions of interest and detections
 * follow the pixels. With `in-place=true` a writable frame is rewritten within its own memory.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudatranspose ! matrixfilesink location=t.npy
 *   gst-launch-1.0 videotestsrc ! cudatranspose video-direction=90r ! autovideosink
 */
#include "caps/ops/transpose.h"
#include "plugin/base/transform.h"
#include "plugin/elements/elements.h"
#include "plugin/transforms/orientation.h"
#include "plugin/transforms/turn.h"

G_DECLARE_FINAL_TYPE(GstCudaMatrixTranspose, gst_cuda_matrix_transpose, GST, CUDA_MATRIX_TRANSPOSE,
                     GstCudaMatrixTransform)

struct _GstCudaMatrixTranspose {
  GstCudaMatrixTransform parent;

  /* Under the object lock. */
  GstVideoOrientationMethod direction;
  gboolean in_place;
  /* Written by the streaming thread, under the object lock. */
  GstCudaMatrixTurn turn;
  gint width, height; /* of the input */

  /* The streaming thread's. */
  GstCudaMatrixOrientation tagged;
  gboolean rewrites, said_why_not;
};

enum { PROP_DIRECTION = 1, PROP_IN_PLACE };

G_DEFINE_TYPE_WITH_CODE(GstCudaMatrixTranspose, gst_cuda_matrix_transpose,
                        GST_TYPE_CUDA_MATRIX_TRANSFORM,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_VIDEO_DIRECTION, NULL))
GST_ELEMENT_REGISTER_DEFINE(cudatranspose, "cudatranspose", GST_RANK_NONE,
                            gst_cuda_matrix_transpose_get_type())

static gpointer member_of(GObject *object, guint id) {
  GstCudaMatrixTranspose *self = GST_CUDA_MATRIX_TRANSPOSE(object);
  return id == PROP_DIRECTION ? (gpointer)&self->direction : (gpointer)&self->in_place;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static GstVideoOrientationMethod get_direction(GstCudaMatrixTranspose *self) {
  GST_OBJECT_LOCK(self);
  GstVideoOrientationMethod direction = self->direction;
  GST_OBJECT_UNLOCK(self);
  return direction;
}

/* Tags come after caps, so `auto` offers the axes both ways. */
static GstCaps *other_caps(GstCudaMatrixBase *base, GstPadDirection pad, GstCaps *caps) {
  GstVideoOrientationMethod direction = get_direction(GST_CUDA_MATRIX_TRANSPOSE(base));
  if (direction != GST_VIDEO_ORIENTATION_AUTO)
    return gst_cuda_matrix_turn_other_caps(gst_cuda_matrix_turn_of(direction), caps);
  return gst_caps_merge(
      gst_cuda_matrix_turn_other_caps(gst_cuda_matrix_turn_of(GST_VIDEO_ORIENTATION_180), caps),
      gst_cuda_matrix_turn_other_caps(gst_cuda_matrix_turn_of(GST_VIDEO_ORIENTATION_90R), caps));
}

static GstEvent *filter_event(GstCudaMatrixBase *base, GstEvent *event) {
  GstCudaMatrixTranspose *self = GST_CUDA_MATRIX_TRANSPOSE(base);
  GstVideoOrientationMethod before = gst_cuda_matrix_orientation_get(&self->tagged);
  gboolean orients = gst_cuda_matrix_orientation_see(&self->tagged, event);
  if (gst_cuda_matrix_orientation_get(&self->tagged) != before)
    gst_cuda_matrix_base_changed(self);
  gboolean obeyed = orients && get_direction(self) == GST_VIDEO_ORIENTATION_AUTO;
  return obeyed ? gst_cuda_matrix_tag_upright(event) : event;
}

static GstPadProbeReturn turn_pointer_back(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  GstCudaMatrixTranspose *self = data;
  GstEvent *event = gst_pad_probe_info_get_event(info);
  gdouble x, y;
  if (GST_EVENT_TYPE(event) == GST_EVENT_NAVIGATION &&
      gst_navigation_event_get_coordinates(event, &x, &y)) {
    GST_OBJECT_LOCK(self);
    gst_cuda_matrix_turn_point_back(self->turn, self->width, self->height, &x, &y);
    GST_OBJECT_UNLOCK(self);
    info->data = gst_event_make_writable(event);
    gst_navigation_event_set_coordinates(info->data, x, y);
  }
  return GST_PAD_PROBE_OK;
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaMatrixTranspose *self = GST_CUDA_MATRIX_TRANSPOSE(base);
  GST_OBJECT_LOCK(self);
  self->turn = gst_cuda_matrix_turn_of(self->direction == GST_VIDEO_ORIENTATION_AUTO
                                           ? gst_cuda_matrix_orientation_get(&self->tagged)
                                           : self->direction);
  self->width = format->width;
  self->height = format->height;
  self->rewrites = self->in_place;
  gboolean custom = self->direction == GST_VIDEO_ORIENTATION_CUSTOM;
  GST_OBJECT_UNLOCK(self);
  GST_DEBUG_OBJECT(self, "mirror x: %d, mirror y: %d, then swap: %d", self->turn.mirror_x,
                   self->turn.mirror_y, self->turn.swap_axes);
  return !custom ||
         GST_CUDA_MATRIX_REFUSE(error, "There is no custom video-direction: choose identity, 90r, "
                                       "180, 90l, horiz, vert, ul-lr, ur-ll or auto");
}

static GstCaps *output_caps(GstCudaMatrixTransform *transform, GstCaps *caps,
                            const GstCudaMatrixFormat *format, GError **error) {
  return gst_cuda_matrix_turn_caps(GST_CUDA_MATRIX_TRANSPOSE(transform)->turn, caps, format, error);
}

static CmLumaPair luma_pair_of(const GstCudaMatrixFormat *format) {
  const GstVideoFormatInfo *info = format->video.finfo;
  if (format->kind != GST_CUDA_MATRIX_KIND_VIDEO || info->n_planes > 1 || info->w_sub[1] == 0)
    return CM_LUMA_PAIR_NONE;
  return info->poffset[0] ? CM_LUMA_PAIR_ODD_BYTES : CM_LUMA_PAIR_EVEN_BYTES;
}

static gboolean splits_pairs(GstCudaMatrixTurn turn, const GstCudaMatrixFrame *frame) {
  guint edge = frame->odd_start + (turn.mirror_x ? (guint)frame->width : 0);
  return luma_pair_of(frame->format) != CM_LUMA_PAIR_NONE && edge % 2 == 1;
}

static const gchar *why_not_in_place(GstCudaMatrixTurn turn, const GstCudaMatrixFrame *frame,
                                     const GstCudaMatrixPlan *plan) {
  if (turn.swap_axes && frame->width != frame->height)
    return "only a square frame can swap its axes there";
  if (splits_pairs(turn, frame) || frame->odd_start)
    return "an edge of the frame splits a pair of pixels";
  return plan->cannot_rewrite;
}

static gboolean choose_mode(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                            GstCudaMatrixPlan *plan, GError **error) {
  GstCudaMatrixTranspose *self = (GstCudaMatrixTranspose *)transform;
  const gchar *why_not = why_not_in_place(self->turn, &slot->frame, plan);
  if (gst_cuda_matrix_turn_is_identity(self->turn) && !plan->cannot_pass) {
    plan->mode = GST_CUDA_MATRIX_PASS;
  } else if (self->rewrites && !why_not) {
    plan->mode = GST_CUDA_MATRIX_REWRITE;
  } else if (self->rewrites && !self->said_why_not) {
    self->said_why_not = TRUE;
    GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                        ("A %dx%d frame is copied, not rewritten in place: %s", slot->frame.width,
                         slot->frame.height, why_not),
                        (NULL));
  }
  if (!gst_cuda_matrix_invalid_get(slot->input, &slot->frame, 0, &plan->invalid, error))
    return FALSE;
  gst_cuda_matrix_turn_mask(self->turn, &plan->invalid.mask);
  return TRUE;
}

static gboolean submit(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixFrame *to, GError **error) {
  GstCudaMatrixTurn turn = ((GstCudaMatrixTranspose *)transform)->turn;
  const GstCudaMatrixFrame *from = &slot->frame;
  CmTransposeJob *job = slot->job;
  *job = (CmTransposeJob){.n_planes = (int)from->format->n_planes,
                          .swap_axes = turn.swap_axes,
                          .mirror_x = turn.mirror_x,
                          .mirror_y = turn.mirror_y,
                          .splits_pairs = splits_pairs(turn, from),
                          .luma_pair = luma_pair_of(from->format)};
  memcpy(job->from, from->planes, sizeof job->from);
  memcpy(job->to, to->planes, sizeof job->to);
  return gst_cuda_matrix_slot_launch(slot, error);
}

static void move_regions(GstCudaMatrixTransform *transform, const GstCudaMatrixFrame *from,
                         GstBuffer *output) {
  gst_cuda_matrix_turn_buffer(((GstCudaMatrixTranspose *)transform)->turn, from->width,
                              from->height, output);
}

static void stop(GstCudaMatrixBase *base) {
  GstCudaMatrixTranspose *self = GST_CUDA_MATRIX_TRANSPOSE(base);
  gst_cuda_matrix_orientation_clear(&self->tagged);
  self->said_why_not = FALSE;
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_matrix_transpose_parent_class)->stop(base);
}

static void constructed(GObject *object) {
  G_OBJECT_CLASS(gst_cuda_matrix_transpose_parent_class)->constructed(object);
  g_autoptr(GstPad) source = gst_element_get_static_pad(GST_ELEMENT(object), "src");
  gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, turn_pointer_back, object, NULL);
}

static void gst_cuda_matrix_transpose_init(GstCudaMatrixTranspose *self) {
  self->direction = GST_VIDEO_ORIENTATION_UL_LR;
}

static void gst_cuda_matrix_transpose_class_init(GstCudaMatrixTransposeClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->constructed = constructed;
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  /* Installed anew, since an override would keep the interface's default. */
  g_object_class_install_property(
      object_class, PROP_DIRECTION,
      g_param_spec_enum("video-direction", "Video direction",
                        "How frames are turned: ul-lr is the transpose, and auto follows the "
                        "image-orientation tag",
                        GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_UL_LR,
                        GST_CUDA_MATRIX_PARAM_LIVE | GST_PARAM_CONTROLLABLE));
  g_object_class_install_property(
      object_class, PROP_IN_PLACE,
      g_param_spec_boolean("in-place", "In place",
                           "Rewrite a writable frame within its own memory; where that cannot be "
                           "done (axes swap in place only on square frames), warn once and copy",
                           FALSE, GST_CUDA_MATRIX_PARAM_LIVE));
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Transpose", "Filter/Effect/Video",
      "Transposes, turns or mirrors matrices and video frames", GST_CUDA_MATRIX_AUTHOR);

  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  gst_cuda_matrix_base_class_add_pads(base_class, NULL);
  base_class->descriptor = &cm_transpose_operation;
  base_class->job_size = sizeof(CmTransposeJob);
  base_class->configure = configure;
  base_class->filter_event = filter_event;
  base_class->other_caps = other_caps;
  base_class->stop = stop;

  GstCudaMatrixTransformClass *transform_class = GST_CUDA_MATRIX_TRANSFORM_CLASS(klass);
  transform_class->output_caps = output_caps;
  transform_class->plan = choose_mode;
  transform_class->submit = submit;
  transform_class->move_regions = move_regions;
}

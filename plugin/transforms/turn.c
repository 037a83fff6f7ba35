#include "plugin/transforms/turn.h"

#include "plugin/memory/metas.h"
#include "plugin/transforms/choices.h"

#define ASPECT "pixel-aspect-ratio"

GstCudaMatrixTurn gst_cuda_matrix_turn_of(GstVideoOrientationMethod method) {
  static const GstCudaMatrixTurn turns[GST_VIDEO_ORIENTATION_CUSTOM + 1] = {
      [GST_VIDEO_ORIENTATION_90R] = {.swap_axes = true, .mirror_y = true},
      [GST_VIDEO_ORIENTATION_180] = {.mirror_x = true, .mirror_y = true},
      [GST_VIDEO_ORIENTATION_90L] = {.swap_axes = true, .mirror_x = true},
      [GST_VIDEO_ORIENTATION_HORIZ] = {.mirror_x = true},
      [GST_VIDEO_ORIENTATION_VERT] = {.mirror_y = true},
      [GST_VIDEO_ORIENTATION_UL_LR] = {.swap_axes = true},
      [GST_VIDEO_ORIENTATION_UR_LL] = {.swap_axes = true, .mirror_x = true, .mirror_y = true}};
  return turns[method];
}

static gboolean can_swap_axes(const GstCudaMatrixChoice *choice, gpointer unused) {
  return !choice->video || choice->video->w_sub[1] == choice->video->h_sub[1];
}

static void invert_aspect(GstStructure *fields) {
  gint across, down;
  if (gst_structure_get_fraction(fields, ASPECT, &across, &down) && across > 0)
    gst_structure_set(fields, ASPECT, GST_TYPE_FRACTION, down, across, NULL);
  else
    gst_structure_remove_field(fields, ASPECT);
}

/* The fields that depend on more than the turn are left open. */
static gboolean open_fields(GstCapsFeatures *features, GstStructure *fields, gpointer data) {
  const GstCudaMatrixTurn *turn = data;
  gst_structure_remove_fields(fields, "chroma-site", "field-order", NULL);
  if (gst_structure_has_name(fields, "video/x-bayer"))
    gst_structure_remove_field(fields, "format");
  if (turn->swap_axes) {
    g_autoptr(GstStructure) before = gst_structure_copy(fields);
    gst_cuda_matrix_copy_field(fields, "width", before, "height");
    gst_cuda_matrix_copy_field(fields, "height", before, "width");
    gst_structure_remove_fields(fields, "dimensions", "interlace-mode", NULL);
    invert_aspect(fields);
  }
  return TRUE;
}

GstCaps *gst_cuda_matrix_turn_other_caps(GstCudaMatrixTurn turn, GstCaps *caps) {
  GstCaps *other = gst_caps_copy(caps);
  if (!gst_cuda_matrix_turn_is_identity(turn))
    gst_caps_map_in_place(other, open_fields, &turn);
  return turn.swap_axes ? gst_cuda_matrix_caps_select(other, can_swap_axes, NULL) : other;
}

static void turn_mosaic(GstCudaMatrixTurn turn, const GstCudaMatrixFormat *format,
                        GstStructure *fields) {
  const gchar *name = gst_structure_get_string(fields, "format");
  g_autofree gchar *turned = g_strdup(name);
  for (gint cell = 0; cell < 4; cell++) {
    gint u = turn.swap_axes ? cell / 2 : cell % 2, v = turn.swap_axes ? cell % 2 : cell / 2;
    u = turn.mirror_x ? format->width - 1 - u : u;
    v = turn.mirror_y ? format->height - 1 - v : v;
    turned[cell] = name[2 * (v & 1) + (u & 1)];
  }
  gst_structure_set(fields, "format", G_TYPE_STRING, turned, NULL);
}

/* Chroma that sat on the first pixel of its group sits on the last after a mirror, unless that
 * group was a lone pixel. Caps cannot say so, and the centre is the nearest that they can. */
static gboolean stays_cosited(gboolean mirrored, gint pixels, guint subsampling) {
  return !mirrored || (pixels - 1) % (1 << subsampling) == 0;
}

static GstVideoChromaSite turn_site(GstCudaMatrixTurn turn, const GstVideoInfo *video,
                                    GstVideoChromaSite site) {
  gboolean across = site & GST_VIDEO_CHROMA_SITE_H_COSITED &&
                    stays_cosited(turn.mirror_x, video->width, video->finfo->w_sub[1]);
  gboolean down = site & GST_VIDEO_CHROMA_SITE_V_COSITED &&
                  stays_cosited(turn.mirror_y, video->height, video->finfo->h_sub[1]);
  GstVideoChromaSite turned = turn.swap_axes ? 0 : site & GST_VIDEO_CHROMA_SITE_ALT_LINE;
  if (turn.swap_axes ? down : across)
    turned |= GST_VIDEO_CHROMA_SITE_H_COSITED;
  if (turn.swap_axes ? across : down)
    turned |= GST_VIDEO_CHROMA_SITE_V_COSITED;
  return turned ? turned : GST_VIDEO_CHROMA_SITE_NONE;
}

/* Where caps leave them out, GStreamer guesses the siting and the colorimetry from the height, so
 * they may have to be spelt out. */
static void turn_colour(GstCudaMatrixTurn turn, const GstVideoInfo *video, GstCaps *caps) {
  GstVideoInfo implied;
  if (!GST_VIDEO_INFO_IS_YUV(video) || !gst_video_info_from_caps(&implied, caps))
    return;
  /* Read from the field, since a GstVideoInfo ignores it in caps without a colorimetry. */
  const gchar *stated = gst_structure_get_string(gst_caps_get_structure(caps, 0), "chroma-site");
  GstVideoChromaSite site = stated ? gst_video_chroma_site_from_string(stated) : video->chroma_site;
  if (video->finfo->w_sub[1] > 0 && site != GST_VIDEO_CHROMA_SITE_UNKNOWN) {
    g_autofree gchar *name = gst_video_chroma_site_to_string(turn_site(turn, video, site));
    gst_caps_set_simple(caps, "chroma-site", G_TYPE_STRING, name, NULL);
  }
  if (!gst_video_colorimetry_is_equal(&video->colorimetry, &implied.colorimetry)) {
    g_autofree gchar *name = gst_video_colorimetry_to_string(&video->colorimetry);
    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, name, NULL);
  }
}

static gboolean trades_fields(GstCudaMatrixTurn turn, gint height) {
  return turn.mirror_y && height % 2 == 0;
}

static void turn_fields(GstCudaMatrixTurn turn, const GstVideoInfo *video, GstStructure *fields) {
  GstVideoFieldOrder order = GST_VIDEO_INFO_FIELD_ORDER(video);
  if (turn.swap_axes) {
    /* The fields become columns, which no deinterlacer should be told to treat as rows. */
    gst_structure_set(fields, "interlace-mode", G_TYPE_STRING, "progressive", NULL);
    gst_structure_remove_field(fields, "field-order");
  } else if (trades_fields(turn, video->height) && order != GST_VIDEO_FIELD_ORDER_UNKNOWN) {
    gboolean top = order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
    gst_structure_set(fields, "field-order", G_TYPE_STRING,
                      top ? "bottom-field-first" : "top-field-first", NULL);
  }
}

GstCaps *gst_cuda_matrix_turn_caps(GstCudaMatrixTurn turn, GstCaps *caps,
                                   const GstCudaMatrixFormat *format, GError **error) {
  gboolean video = format->kind == GST_CUDA_MATRIX_KIND_VIDEO;
  if (turn.swap_axes && video &&
      !can_swap_axes(&(GstCudaMatrixChoice){.video = format->video.finfo}, NULL)) {
    g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                "The axes of %s cannot be swapped exactly, as its chroma is subsampled along one "
                "of them only; convert it to 4:4:4 or 4:2:0 first",
                format->video.finfo->name);
    return NULL;
  }
  if (gst_cuda_matrix_turn_is_identity(turn))
    return gst_caps_ref(caps);
  GstCaps *turned = turn.swap_axes
                        ? gst_cuda_matrix_caps_resized(caps, format, format->height, format->width)
                        : gst_caps_copy(caps);
  GstStructure *fields = gst_caps_get_structure(turned, 0);
  if (turn.swap_axes)
    invert_aspect(fields);
  if (format->kind == GST_CUDA_MATRIX_KIND_BAYER)
    turn_mosaic(turn, format, fields);
  if (video && GST_VIDEO_INFO_IS_INTERLACED(&format->video))
    turn_fields(turn, &format->video, fields);
  if (video)
    turn_colour(turn, &format->video, turned);
  return turned;
}

typedef struct {
  GstCudaMatrixTurn turn;
  gint width, height; /* of the input */
} TurnedFrame;

static void turn_box(GstCudaMatrixBox *box, gconstpointer data) {
  const TurnedFrame *frame = data;
  GstCudaMatrixTurn turn = frame->turn;
  gint64 x = turn.mirror_x ? frame->width - box->x - box->width : box->x, across = box->width;
  gint64 y = turn.mirror_y ? frame->height - box->y - box->height : box->y, down = box->height;
  box->x = turn.swap_axes ? y : x;
  box->y = turn.swap_axes ? x : y;
  box->width = turn.swap_axes ? down : across;
  box->height = turn.swap_axes ? across : down;
  if (turn.mirror_x ^ turn.mirror_y ^ turn.swap_axes) /* each of the three is a reflection */
    box->angle = -box->angle;
}

void gst_cuda_matrix_turn_buffer(GstCudaMatrixTurn turn, gint width, gint height,
                                 GstBuffer *buffer) {
  if (!gst_cuda_matrix_turn_is_identity(turn))
    gst_cuda_matrix_move_boxes(buffer, turn_box, &(TurnedFrame){turn, width, height});
  if (turn.swap_axes)
    GST_BUFFER_FLAG_UNSET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF);
  else if (trades_fields(turn, height) &&
           GST_BUFFER_FLAGS(buffer) &
               (GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF))
    GST_BUFFER_FLAGS(buffer) ^= GST_VIDEO_BUFFER_FLAG_TFF;
}

void gst_cuda_matrix_turn_mask(GstCudaMatrixTurn turn, GstCudaMatrixBitmap *mask) {
  g_auto(GstCudaMatrixBitmap) before = *mask;
  GstCudaMatrixBitmapCut cut = {.width = before.width,
                                .height = before.height,
                                .window = {0, 0, before.width, before.height},
                                .mirror_x = turn.mirror_x,
                                .mirror_y = turn.mirror_y,
                                .swap_axes = turn.swap_axes};
  if (before.buffer) /* which is plain memory, and so can be mapped */
    gst_cuda_matrix_bitmap_cut(before.buffer, &cut, mask);
}

void gst_cuda_matrix_turn_point_back(GstCudaMatrixTurn turn, gint width, gint height, gdouble *x,
                                     gdouble *y) {
  gdouble u = turn.swap_axes ? *y : *x, v = turn.swap_axes ? *x : *y;
  *x = turn.mirror_x ? width - u : u;
  *y = turn.mirror_y ? height - v : v;
}

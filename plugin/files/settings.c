#include "plugin/files/settings.h"

#include "plugin/common/property.h"

enum {
  PROP_LOCATION = 1,
  PROP_DATASET,
  PROP_FRAME_AXIS,
  PROP_CHANNEL,
  PROP_FOLLOW,
  PROP_FRAMERATE,
  PROP_FIRST_FRAME,
  PROP_TYPE,
  PROP_WIDTH,
  PROP_HEIGHT,
  PROP_HEADER_SIZE,
  PROP_BIG_ENDIAN,
  PROP_N_THREADS,
};

#define FLAGS (GST_CUDA_MATRIX_PARAM_READY | G_PARAM_CONSTRUCT)
#define MAX_POSITION (G_MAXINT64 / 4) /* leaves room for sums */

void gst_cuda_matrix_source_settings_install(GObjectClass *klass) {
  GType types = gst_cuda_matrix_register_cell_types("GstCudaMatrixFileType", "As the file says");
  GParamSpec *specs[] = {
      [PROP_LOCATION] = g_param_spec_string("location", "Location",
                                            "The file, pipe, folder or glob to read; - is the "
                                            "standard input, and FILE::/path picks a dataset",
                                            NULL, FLAGS),
      [PROP_DATASET] =
          g_param_spec_string("dataset", "Dataset",
                              "The array to read from an HDF5, MATLAB, FITS or .npz file; not "
                              "needed where the file names its frames or has only one candidate",
                              NULL, FLAGS),
      [PROP_FRAME_AXIS] = g_param_spec_int(
          "frame-axis", "Frame axis",
          "The axis of a 3-D array that counts frames, from 0; -1 is the first, or MATLAB's third",
          -1, 2, -1, FLAGS),
      [PROP_CHANNEL] = g_param_spec_int(
          "channel", "Channel",
          "The channel or colour to read, from 0; with -1, channels that differ are an error", -1,
          G_MAXINT, -1, FLAGS),
      [PROP_FOLLOW] = g_param_spec_boolean(
          "follow", "Follow", "Wait for more frames or files of a run that is still being written",
          FALSE, FLAGS),
      [PROP_FRAMERATE] = gst_param_spec_fraction(
          "framerate", "Frame rate",
          "Frames a second, for timestamps. Unless it is set, a file's own rate or times take its "
          "place; with 0/1 frames have none",
          0, 1, G_MAXINT, 1, GST_CUDA_MATRIX_DEFAULT_FRAMERATE, 1, GST_CUDA_MATRIX_PARAM_READY),
      [PROP_FIRST_FRAME] = g_param_spec_int64(
          "first-frame", "First frame",
          "The frame to begin with, counted from 0; it keeps its number and has the timestamp 0", 0,
          MAX_POSITION, 0, FLAGS),
      [PROP_TYPE] = g_param_spec_enum("type", "Type", "The type of a cell of headerless bytes",
                                      types, GST_CUDA_MATRIX_TYPE_AUTO, FLAGS),
      [PROP_WIDTH] = g_param_spec_int("width", "Width", "Cells in a row of headerless bytes", 0,
                                      G_MAXINT, 0, FLAGS),
      [PROP_HEIGHT] = g_param_spec_int("height", "Height", "Rows in a frame of headerless bytes", 0,
                                       G_MAXINT, 0, FLAGS),
      [PROP_HEADER_SIZE] = g_param_spec_int64(
          "header-size", "Header size", "Bytes to skip before the first frame of headerless bytes",
          0, MAX_POSITION, 0, FLAGS),
      [PROP_BIG_ENDIAN] = g_param_spec_boolean(
          "big-endian", "Big endian", "Headerless bytes have the most significant byte first",
          FALSE, FLAGS),
      [PROP_N_THREADS] = g_param_spec_uint(
          "n-threads", "Threads",
          "Threads that share the reading of a large frame, or of a run of files; 0 is automatic",
          0, 64, 0, FLAGS),
  };
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
}

static gpointer member_of(GstCudaMatrixSourceSettings *settings, guint id) {
  gpointer members[] = {
      [PROP_LOCATION] = &settings->location,
      [PROP_DATASET] = &settings->options.dataset,
      [PROP_FOLLOW] = &settings->options.follow,
      [PROP_FIRST_FRAME] = &settings->first_frame,
      [PROP_WIDTH] = &settings->options.width,
      [PROP_HEIGHT] = &settings->options.height,
      [PROP_HEADER_SIZE] = &settings->options.header_size,
      [PROP_BIG_ENDIAN] = &settings->options.big_endian,
      [PROP_N_THREADS] = &settings->options.n_threads,
  };
  return members[id];
}

void gst_cuda_matrix_source_settings_set(GstCudaMatrixSourceSettings *settings, guint id,
                                         const GValue *value) {
  GstCudaMatrixReadOptions *options = &settings->options;
  if (id == PROP_FRAMERATE) {
    settings->fps_n = gst_value_get_fraction_numerator(value);
    settings->fps_d = gst_value_get_fraction_denominator(value);
    settings->has_framerate = TRUE;
  } else if (id == PROP_FRAME_AXIS) {
    options->has_frame_axis = g_value_get_int(value) >= 0;
    options->frame_axis = (guint)MAX(g_value_get_int(value), 0);
  } else if (id == PROP_CHANNEL) {
    options->has_channel = g_value_get_int(value) >= 0;
    options->channel = (guint)MAX(g_value_get_int(value), 0);
  } else if (id == PROP_TYPE) {
    options->has_type = g_value_get_enum(value) != GST_CUDA_MATRIX_TYPE_AUTO;
    options->type = options->has_type ? (CmType)g_value_get_enum(value) : CM_UINT8;
  } else {
    gst_cuda_matrix_member_store(member_of(settings, id), value);
  }
}

void gst_cuda_matrix_source_settings_get(GstCudaMatrixSourceSettings *settings, guint id,
                                         GValue *value) {
  const GstCudaMatrixReadOptions *options = &settings->options;
  if (id == PROP_FRAMERATE)
    gst_value_set_fraction(value, settings->fps_n, settings->fps_d);
  else if (id == PROP_FRAME_AXIS)
    g_value_set_int(value, options->has_frame_axis ? (gint)options->frame_axis : -1);
  else if (id == PROP_CHANNEL)
    g_value_set_int(value, options->has_channel ? (gint)options->channel : -1);
  else if (id == PROP_TYPE)
    g_value_set_enum(value, options->has_type ? (gint)options->type : GST_CUDA_MATRIX_TYPE_AUTO);
  else
    gst_cuda_matrix_member_load(member_of(settings, id), value);
}

GstCudaMatrixSourceSettings
gst_cuda_matrix_source_settings_copy(const GstCudaMatrixSourceSettings *settings) {
  GstCudaMatrixSourceSettings copy = *settings;
  copy.location = g_strdup(settings->location);
  copy.options.dataset = g_strdup(settings->options.dataset);
  return copy;
}

void gst_cuda_matrix_source_settings_clear(GstCudaMatrixSourceSettings *settings) {
  g_clear_pointer(&settings->location, g_free);
  g_clear_pointer(&settings->options.dataset, g_free);
}

#include "plugin/files/settings.h"

enum {
  PROP_LOCATION = 1,
  PROP_DATASET,
  PROP_FRAME_AXIS,
  PROP_FRAMERATE,
  PROP_FIRST_FRAME,
  PROP_TYPE,
  PROP_WIDTH,
  PROP_HEIGHT,
  PROP_HEADER_SIZE,
  PROP_BIG_ENDIAN,
  PROP_N_THREADS,
  N_PROPERTIES,
};

enum { TYPE_FROM_FILE = -1 };

#define FLAGS                                                                                      \
  (G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)
#define MAX_POSITION (G_MAXINT64 / 4) /* leaves room for sums */

static GType register_type_enum(void) {
  static GEnumValue values[CM_TYPE_COUNT + 2] = {{TYPE_FROM_FILE, "As the file says", "auto"}};
  for (gint type = 0; type < CM_TYPE_COUNT; type++)
    values[type + 1] = (GEnumValue){type, cm_type_name(type), cm_type_name(type)};
  return g_enum_register_static("GstCudaMatrixFileType", values);
}

void gst_cuda_matrix_source_settings_install(GObjectClass *klass) {
  GParamSpec *specs[N_PROPERTIES] = {
      [PROP_LOCATION] = g_param_spec_string(
          "location", "Location", "The file or pipe to read; - is the standard input", NULL, FLAGS),
      [PROP_DATASET] = g_param_spec_string(
          "dataset", "Dataset",
          "The path of the dataset in an HDF5 file; not needed where there is only one candidate",
          NULL, FLAGS),
      [PROP_FRAME_AXIS] = g_param_spec_uint(
          "frame-axis", "Frame axis",
          "The axis of a 3-D .npy or HDF5 array that counts frames, in NumPy's order", 0, 2, 0,
          FLAGS),
      [PROP_FRAMERATE] = gst_param_spec_fraction(
          "framerate", "Frame rate", "Frames a second, for timestamps; with 0/1 frames have none",
          0, 1, G_MAXINT, 1, 30, 1, FLAGS),
      [PROP_FIRST_FRAME] = g_param_spec_int64(
          "first-frame", "First frame",
          "The frame to begin with, counted from 0; it keeps its number and has the timestamp 0", 0,
          MAX_POSITION, 0, FLAGS),
      [PROP_TYPE] = g_param_spec_enum("type", "Type", "The type of a cell of headerless bytes",
                                      register_type_enum(), TYPE_FROM_FILE, FLAGS),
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
      [PROP_N_THREADS] = g_param_spec_uint("n-threads", "Threads",
                                           "Threads that share the reading of a large frame of "
                                           ".npy, PGM or headerless bytes; 0 is automatic",
                                           0, 64, 0, FLAGS),
  };
  g_object_class_install_properties(klass, N_PROPERTIES, specs);
}

void gst_cuda_matrix_source_settings_set(GstCudaMatrixSourceSettings *settings, guint id,
                                         const GValue *value) {
  GstCudaMatrixReadOptions *options = &settings->options;
  switch (id) {
  case PROP_LOCATION:
    g_free(settings->location);
    settings->location = g_value_dup_string(value);
    break;
  case PROP_DATASET:
    g_free(options->dataset);
    options->dataset = g_value_dup_string(value);
    break;
  case PROP_FRAME_AXIS:
    options->frame_axis = g_value_get_uint(value);
    break;
  case PROP_FRAMERATE:
    settings->fps_n = gst_value_get_fraction_numerator(value);
    settings->fps_d = gst_value_get_fraction_denominator(value);
    break;
  case PROP_FIRST_FRAME:
    settings->first_frame = g_value_get_int64(value);
    break;
  case PROP_TYPE:
    options->has_type = g_value_get_enum(value) != TYPE_FROM_FILE;
    options->type = options->has_type ? (CmType)g_value_get_enum(value) : CM_UINT8;
    break;
  case PROP_WIDTH:
    options->width = g_value_get_int(value);
    break;
  case PROP_HEIGHT:
    options->height = g_value_get_int(value);
    break;
  case PROP_HEADER_SIZE:
    options->header_size = g_value_get_int64(value);
    break;
  case PROP_BIG_ENDIAN:
    options->big_endian = g_value_get_boolean(value);
    break;
  case PROP_N_THREADS:
    options->n_threads = g_value_get_uint(value);
    break;
  default:
    g_warn_if_reached();
  }
}

void gst_cuda_matrix_source_settings_get(const GstCudaMatrixSourceSettings *settings, guint id,
                                         GValue *value) {
  const GstCudaMatrixReadOptions *options = &settings->options;
  switch (id) {
  case PROP_LOCATION:
    g_value_set_string(value, settings->location);
    break;
  case PROP_DATASET:
    g_value_set_string(value, options->dataset);
    break;
  case PROP_FRAME_AXIS:
    g_value_set_uint(value, options->frame_axis);
    break;
  case PROP_FRAMERATE:
    gst_value_set_fraction(value, settings->fps_n, settings->fps_d);
    break;
  case PROP_FIRST_FRAME:
    g_value_set_int64(value, settings->first_frame);
    break;
  case PROP_TYPE:
    g_value_set_enum(value, options->has_type ? (gint)options->type : TYPE_FROM_FILE);
    break;
  case PROP_WIDTH:
    g_value_set_int(value, options->width);
    break;
  case PROP_HEIGHT:
    g_value_set_int(value, options->height);
    break;
  case PROP_HEADER_SIZE:
    g_value_set_int64(value, options->header_size);
    break;
  case PROP_BIG_ENDIAN:
    g_value_set_boolean(value, options->big_endian);
    break;
  case PROP_N_THREADS:
    g_value_set_uint(value, options->n_threads);
    break;
  default:
    g_warn_if_reached();
  }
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

#include "plugin/files/hdf5/conventions.h"

#include <string.h>

enum { MOST_VALUES = 64 };

/* NetCDF names an axis by a reference to the variable of its coordinates. */
static GStrv netcdf_axes(hid_t dataset, gint rank) {
  g_auto(H5Handle) list = gst_cuda_matrix_h5_attribute(dataset, "DIMENSION_LIST");
  if (!list)
    return NULL;
  g_auto(H5Handle) type = H5Tvlen_create(H5T_STD_REF_OBJ);
  hvl_t scales[H5S_MAX_RANK] = {0};
  gint count = gst_cuda_matrix_h5_numbers(list, type, scales, rank);
  GStrv names = g_new0(gchar *, (gsize)count + 1);
  for (gint i = 0; i < count; i++) {
    g_auto(H5Handle) scale =
        scales[i].len ? H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales[i].p) : 0;
    g_autofree gchar *path = gst_cuda_matrix_h5_path(scale);
    names[i] = g_path_get_basename(path);
    H5free_memory(scales[i].p);
  }
  return names;
}

/* A list, or in older NeXus files one text with separators. */
static GStrv listed_axes(hid_t object, const gchar *name, gint rank) {
  g_auto(H5Handle) attribute = gst_cuda_matrix_h5_attribute(object, name);
  g_auto(GStrv) texts = gst_cuda_matrix_h5_texts(attribute);
  g_auto(GStrv) names = texts && !texts[1] ? g_strsplit_set(texts[0], ":,", -1) : g_strdupv(texts);
  return names && g_strv_length(names) == (guint)rank ? g_steal_pointer(&names) : NULL;
}

static GstCudaMatrixAxisKind kind_of(const gchar *name) {
  static const gchar *const times[] = {"t", "time", NULL};
  static const gchar *const channels[] = {"c", "channel", "rgb", "rgba", "color", "colour", NULL};
  g_autofree gchar *lower = g_ascii_strdown(name, -1);
  if (g_strv_contains(channels, lower))
    return GST_CUDA_MATRIX_AXIS_CHANNEL;
  if (g_strv_contains(times, lower))
    return GST_CUDA_MATRIX_AXIS_T;
  return g_str_equal(lower, "z") ? GST_CUDA_MATRIX_AXIS_Z : GST_CUDA_MATRIX_AXIS_UNNAMED;
}

static void reverse_axes(GstCudaMatrixDimensions *dimensions) {
  for (gint i = 0, j = dimensions->rank - 1; i < j; i++, j--) {
    gint64 size = dimensions->sizes[i];
    dimensions->sizes[i] = dimensions->sizes[j];
    dimensions->sizes[j] = size;
  }
  dimensions->fortran_order = dimensions->rows_first = TRUE;
}

void gst_cuda_matrix_h5_name_axes(hid_t group, hid_t dataset, GstCudaMatrixDimensions *dimensions) {
  static const gchar *const columns[] = {"x", "lon", "longitude", NULL};
  gint rank = dimensions->rank;
  if (H5Aexists(dataset, "MATLAB_class") > 0) {
    reverse_axes(dimensions);
    dimensions->is_frames = gst_cuda_matrix_h5_says(dataset, "MATLAB_class", "logical");
    return;
  }
  if (rank == 3 && gst_cuda_matrix_h5_says(dataset, "IMAGE_SUBCLASS", "IMAGE_TRUECOLOR")) {
    gboolean is_planar = gst_cuda_matrix_h5_says(dataset, "INTERLACE_MODE", "INTERLACE_PLANE");
    dimensions->kinds[is_planar ? 0 : 2] = GST_CUDA_MATRIX_AXIS_CHANNEL;
    return;
  }
  g_auto(GStrv) names = listed_axes(dataset, "DIMENSION_LABELS", rank);
  names = names ? names : listed_axes(dataset, "axes", rank);
  names = names ? names : listed_axes(group, "axes", rank);
  names = names ? names : netcdf_axes(dataset, rank);
  for (gint i = 0; names && i < rank && names[i]; i++) {
    dimensions->kinds[i] = kind_of(g_strstrip(names[i]));
    dimensions->is_frames |= i == rank - 1 && g_strv_contains(columns, names[i]);
  }
}

/* `_Unsigned` reads the bits of a signed type, and so of its attributes, as unsigned. */
static gdouble as_stored(const GstCudaMatrixReader *reader, CmType stored, gdouble value) {
  return reader->shape.type != stored && value < 0 ? value + ldexp(1, 8 * cm_type_size(stored))
                                                   : value;
}

static gboolean add_markers(GstCudaMatrixReader *reader, hid_t dataset, const gchar *name,
                            CmType stored, GError **error) {
  g_auto(H5Handle) attribute = gst_cuda_matrix_h5_attribute(dataset, name);
  g_auto(H5Handle) type = attribute ? H5Aget_type(attribute) : 0;
  gboolean is_exact =
      (stored == CM_INT64 || stored == CM_UINT64) && type && H5Tget_class(type) == H5T_INTEGER;
  hid_t wide = stored == CM_UINT64 ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
  CmValue values[MOST_VALUES];
  gint count = gst_cuda_matrix_h5_numbers(attribute, is_exact ? wide : H5T_NATIVE_DOUBLE, values,
                                          MOST_VALUES);
  for (gint i = 0; i < count; i++) {
    if (!(is_exact
              ? gst_cuda_matrix_add_exact_marker(reader, values[i], error)
              : gst_cuda_matrix_add_marker(reader, as_stored(reader, stored, values[i].f), error)))
      return FALSE;
  }
  return TRUE;
}

/* Without `_FillValue`, NetCDF has one for each type; for bytes only where it fills at all. */
static gboolean add_netcdf_fill(GstCudaMatrixReader *reader, hid_t dataset, CmType stored,
                                GError **error) {
  static const CmValue fills[CM_TYPE_COUNT] = {[CM_UINT8] = {.i = G_MAXUINT8},
                                               [CM_INT8] = {.i = -G_MAXINT8},
                                               [CM_UINT16] = {.i = G_MAXUINT16},
                                               [CM_INT16] = {.i = -G_MAXINT16},
                                               [CM_UINT32] = {.i = G_MAXUINT32},
                                               [CM_INT32] = {.i = -G_MAXINT32},
                                               [CM_UINT64] = {.u = G_MAXUINT64 - 1},
                                               [CM_INT64] = {.i = -G_MAXINT64 + 1},
                                               [CM_FLOAT16] = {.f = NAN},
                                               [CM_FLOAT32] = {.f = 0x1.ep122},
                                               [CM_FLOAT64] = {.f = 0x1.ep122}};
  g_auto(H5Handle) root = H5Gopen2(dataset, "/", H5P_DEFAULT);
  if (H5Aexists(dataset, "_FillValue") > 0 || reader->shape.type != stored ||
      (H5Aexists(root, "_NCProperties") <= 0 && H5Aexists(dataset, "_Netcdf4Dimid") <= 0))
    return TRUE;
  g_auto(H5Handle) creation = H5Dget_create_plist(dataset);
  H5D_fill_value_t filling = H5D_FILL_VALUE_UNDEFINED;
  H5Pfill_value_defined(creation, &filling);
  return (cm_type_size(stored) == 1 && filling != H5D_FILL_VALUE_USER_DEFINED) ||
         gst_cuda_matrix_add_exact_marker(reader, fills[stored], error);
}

/* A bound that the stored integers cannot have was meant for the scaled values, against the
 * conventions, and netCDF4 ignores it. */
static gdouble as_bound(const GstCudaMatrixReader *reader, CmType stored, gdouble bound) {
  if (cm_type_is_float(stored))
    return stored == CM_FLOAT32 ? (gfloat)bound : bound;
  return bound == floor(bound) ? as_stored(reader, stored, bound) : NAN;
}

static gboolean is_single(hid_t dataset, const gchar *name) {
  g_auto(H5Handle) attribute = gst_cuda_matrix_h5_attribute(dataset, name);
  g_auto(H5Handle) type = attribute ? H5Aget_type(attribute) : 0;
  return !type || (H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(gfloat));
}

/* One that is text, or has several values, is an error: the cells would mean something else. */
static gboolean read_factor(GstCudaMatrixReader *reader, hid_t dataset, const gchar *name,
                            gdouble *factor, GError **error) {
  if (H5Aexists(dataset, name) <= 0)
    return TRUE;
  *factor = gst_cuda_matrix_h5_number(dataset, name);
  return !isnan(*factor) ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error, "its attribute %s is not one number", name);
}

gboolean gst_cuda_matrix_h5_apply_cf(GstCudaMatrixReader *reader, hid_t dataset, CmType stored,
                                     GError **error) {
  g_auto(H5Handle) attribute = gst_cuda_matrix_h5_attribute(dataset, "valid_range");
  gdouble range[2];
  if (gst_cuda_matrix_h5_numbers(attribute, H5T_NATIVE_DOUBLE, range, 2) != 2) {
    range[0] = gst_cuda_matrix_h5_number(dataset, "valid_min");
    range[1] = gst_cuda_matrix_h5_number(dataset, "valid_max");
  }
  gst_cuda_matrix_limit_values(reader, as_bound(reader, stored, range[0]),
                               as_bound(reader, stored, range[1]));
  reader->facts.scales_to_float32 = (cm_type_size(stored) <= 2 || stored == CM_FLOAT32) &&
                                    is_single(dataset, "scale_factor") &&
                                    is_single(dataset, "add_offset");
  return read_factor(reader, dataset, "scale_factor", &reader->facts.scale, error) &&
         read_factor(reader, dataset, "add_offset", &reader->facts.offset, error) &&
         add_markers(reader, dataset, "_FillValue", stored, error) &&
         add_markers(reader, dataset, "missing_value", stored, error) &&
         add_netcdf_fill(reader, dataset, stored, error);
}

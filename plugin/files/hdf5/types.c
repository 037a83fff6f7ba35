#include "plugin/files/hdf5/types.h"

/* HDF5 describes a float by its fields, so bfloat16 and binary16 differ only there. */
static gboolean find_float(hid_t stored, CmType *type) {
  static const struct {
    CmType type;
    gint64 fraction_bits, bias;
  } floats[] = {{CM_FLOAT16, 10, 15}, {CM_FLOAT32, 23, 127}, {CM_FLOAT64, 52, 1023}};
  size_t exponent_bits, fraction_bits;
  if (H5Tget_fields(stored, NULL, NULL, &exponent_bits, NULL, &fraction_bits) < 0 ||
      exponent_bits > 16)
    return FALSE;
  gint64 bias = (gint64)MIN(H5Tget_ebias(stored), G_MAXINT32);
  gint64 highest = (1 << exponent_bits) - 2 - bias, lowest = 1 - bias - (gint64)fraction_bits;
  for (gsize i = 0; i < G_N_ELEMENTS(floats); i++) {
    *type = floats[i].type;
    if ((gint64)fraction_bits <= floats[i].fraction_bits && highest <= floats[i].bias &&
        lowest >= 1 - floats[i].bias - floats[i].fraction_bits)
      return TRUE;
  }
  return FALSE;
}

/* h5py stores bool as an enumeration of int8. */
static gboolean is_bool(hid_t stored) {
  return H5Tget_class(stored) == H5T_ENUM && H5Tget_nmembers(stored) == 2 &&
         H5Tget_member_index(stored, "TRUE") >= 0;
}

/* MATLAB stores text, objects and the sizes of empty arrays as integers. */
static gboolean is_numeric_in_matlab(hid_t dataset) {
  static const gchar *const classes[] = {"double", "single", "logical", "int8",  "uint8",  "int16",
                                         "uint16", "int32",  "uint32",  "int64", "uint64", NULL};
  g_autofree gchar *name = gst_cuda_matrix_h5_text(dataset, "MATLAB_class");
  return !name || (g_strv_contains(classes, name) &&
                   gst_cuda_matrix_h5_number(dataset, "MATLAB_empty") != 1);
}

gboolean gst_cuda_matrix_h5_find_type(hid_t dataset, CmType *type) {
  g_auto(H5Handle) stored = H5Dget_type(dataset);
  H5T_class_t kind = H5Tget_class(stored);
  if (!is_numeric_in_matlab(dataset))
    return FALSE;
  if (kind == H5T_FLOAT)
    return find_float(stored, type);
  if ((kind != H5T_INTEGER && kind != H5T_ENUM && kind != H5T_BITFIELD) ||
      H5Tget_precision(stored) > 64)
    return FALSE;
  gboolean is_signed = kind != H5T_BITFIELD && H5Tget_sign(stored) == H5T_SGN_2 && !is_bool(stored);
  gint64 size = 1;
  while (size < (gint64)MIN(H5Tget_size(stored), 8))
    size *= 2;
  return gst_cuda_matrix_find_type(FALSE, is_signed, size, type);
}

H5Handle gst_cuda_matrix_h5_memory_type(hid_t dataset, CmType type) {
  const hid_t numbers[CM_TYPE_COUNT] = {H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,   H5T_NATIVE_UINT16,
                                        H5T_NATIVE_INT16,  H5T_NATIVE_UINT32, H5T_NATIVE_INT32,
                                        H5T_NATIVE_UINT64, H5T_NATIVE_INT64,  H5T_NATIVE_FLOAT,
                                        H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE};
  const hid_t bits[] = {H5T_NATIVE_B8, H5T_NATIVE_B16, H5T_NATIVE_B32, H5T_NATIVE_B64};
  g_auto(H5Handle) stored = H5Dget_type(dataset);
  hid_t memory = H5Tcopy(H5Tget_class(stored) == H5T_BITFIELD ? bits[type / 2] : numbers[type]);
  if (type == CM_FLOAT16) { /* older libraries have no name for binary16 */
    H5Tset_fields(memory, 15, 10, 5, 0, 10);
    H5Tset_size(memory, 2);
    H5Tset_ebias(memory, 15);
  }
  return memory;
}

#include "plugin/files/writers/hdf5_messages.h"

#include "plugin/files/writers/pack.h"

#define PACK gst_cuda_matrix_pack

enum {
  DATASPACE = 0x01,
  LINK_INFO = 0x02,
  DATATYPE = 0x03,
  FILL_VALUE = 0x05,
  LINK = 0x06,
  LAYOUT = 0x08,
  GROUP_INFO = 0x0A,
  FILTERS = 0x0B,
  ATTRIBUTE = 0x0C,
  CONTINUATION = 0x10,
};
enum { MESSAGE_HEADER = 8, UNLIMITED = -1, UTF8 = 1 };

static guint begin(GByteArray *header, guint type) {
  PACK(header, type, MESSAGE_HEADER); /* then its size, and no flags */
  return header->len;
}

static void end(GByteArray *header, guint start) {
  gst_cuda_matrix_pad(header, 8);
  GST_WRITE_UINT16_LE(header->data + start - MESSAGE_HEADER + 2, header->len - start);
}

guint gst_cuda_matrix_hdf5_count_messages(const guint8 *messages, gsize size) {
  guint count = 0;
  for (gsize at = 0; at < size; at += MESSAGE_HEADER + GST_READ_UINT16_LE(messages + at + 2))
    count++;
  return count;
}

static gint64 size_of(GstCudaMatrixHdf5Class class, CmType type) {
  return class == GST_CUDA_MATRIX_HDF5_NUMBER ? cm_type_size(type)
                                              : (gint64)sizeof(GstCudaMatrixHdf5Reference);
}

gint64 gst_cuda_matrix_hdf5_cell_size(const GstCudaMatrixHdf5Rows *rows) {
  return size_of(rows->class, rows->type);
}

static void pack_number_type(GByteArray *header, CmType type) {
  enum { INTEGER = 0x10, FLOAT = 0x11, SIGNED = 0x08, IMPLIED_ONE = 0x20 };
  gint64 bits = 8 * (gint64)cm_type_size(type);
  gboolean is_float = cm_type_is_float(type);
  PACK(header, is_float ? FLOAT : INTEGER, 1);
  PACK(header, is_float ? IMPLIED_ONE | (bits - 1) << 8 : cm_type_is_signed(type) * SIGNED, 3);
  PACK(header, cm_type_size(type), 4);
  PACK(header, 0, 2); /* the first bit */
  PACK(header, bits, 2);
  if (!is_float)
    return;
  gint64 exponent = bits == 16 ? 5 : bits == 32 ? 8 : 11, mantissa = bits - 1 - exponent;
  PACK(header, mantissa, 1); /* where the exponent begins */
  PACK(header, exponent, 1);
  PACK(header, 0, 1);
  PACK(header, mantissa, 1);
  PACK(header, (1 << (exponent - 1)) - 1, 4); /* the bias */
}

static void pack_type(GByteArray *header, GstCudaMatrixHdf5Class class, CmType type) {
  enum { VARIABLE_LENGTH = 0x19, STRING = 1 };
  if (class != GST_CUDA_MATRIX_HDF5_NUMBER) {
    PACK(header, VARIABLE_LENGTH, 1);
    PACK(header, class == GST_CUDA_MATRIX_HDF5_TEXT ? STRING | UTF8 << 8 : 0, 3);
    PACK(header, size_of(class, type), 4);
  }
  pack_number_type(header, class == GST_CUDA_MATRIX_HDF5_TEXT ? CM_UINT8 : type);
}

static void pack_padded_name(GByteArray *header, const gchar *name) {
  g_byte_array_append(header, (const guint8 *)name, (guint)strlen(name) + 1);
  gst_cuda_matrix_pad(header, 8);
}

void gst_cuda_matrix_hdf5_pack_attribute(GByteArray *header, const gchar *name,
                                         GstCudaMatrixHdf5Class class, CmType type,
                                         gconstpointer value) {
  g_autoptr(GByteArray) datatype = g_byte_array_new();
  pack_type(datatype, class, type);
  guint start = begin(header, ATTRIBUTE);
  PACK(header, 1, 2); /* the version */
  PACK(header, (gint64)strlen(name) + 1, 2);
  PACK(header, datatype->len, 2);
  PACK(header, 8, 2); /* the size of the dataspace */
  pack_padded_name(header, name);
  g_byte_array_append(header, datatype->data, datatype->len);
  gst_cuda_matrix_pad(header, 8);
  PACK(header, 1, 8); /* a dataspace of version 1 and no axes */
  g_byte_array_append(header, value, (guint)size_of(class, type));
  end(header, start);
}

void gst_cuda_matrix_hdf5_pack_group(GByteArray *header, guint n_links) {
  enum { TRACKS_ORDER = 1 };
  guint start = begin(header, LINK_INFO);
  PACK(header, 0, 1); /* the version */
  PACK(header, TRACKS_ORDER, 1);
  PACK(header, n_links, 8);
  PACK(header, GST_CUDA_MATRIX_HDF5_NOWHERE, 8); /* no heap of links, and no index of it */
  PACK(header, GST_CUDA_MATRIX_HDF5_NOWHERE, 8);
  end(header, start);
  start = begin(header, GROUP_INFO);
  PACK(header, 0, 2); /* the version, and no flags */
  end(header, start);
}

void gst_cuda_matrix_hdf5_pack_link(GByteArray *header, const gchar *name, guint order,
                                    gint64 address) {
  enum { TWO_BYTE_LENGTH = 0x01, HAS_ORDER = 0x04, HAS_CHARACTER_SET = 0x10 };
  guint start = begin(header, LINK);
  PACK(header, 1, 1); /* the version */
  PACK(header, TWO_BYTE_LENGTH | HAS_ORDER | HAS_CHARACTER_SET, 1);
  PACK(header, order, 8);
  PACK(header, UTF8, 1);
  PACK(header, (gint64)strlen(name), 2);
  g_byte_array_append(header, (const guint8 *)name, (guint)strlen(name));
  PACK(header, address, 8);
  end(header, start);
}

static void pack_filter(GByteArray *header, const GstCudaMatrixHdf5Filter *filter) {
  enum { OPTIONAL = 1 };
  guint start = begin(header, FILTERS);
  PACK(header, 1, 1); /* the version */
  PACK(header, 1, 7); /* how many */
  PACK(header, filter->id, 2);
  PACK(header, gst_cuda_matrix_round_up((gint64)strlen(filter->name) + 1, 8), 2);
  PACK(header, OPTIONAL, 2);
  PACK(header, filter->n_parameters, 2);
  pack_padded_name(header, filter->name);
  for (guint i = 0; i < filter->n_parameters; i++)
    PACK(header, filter->parameters[i], 4);
  end(header, start);
}

void gst_cuda_matrix_hdf5_pack_dataset(GByteArray *header, const GstCudaMatrixHdf5Rows *rows) {
  /* Version 2: chunks are allocated one by one, and filled if a value is set; the default is. */
  static const guint8 default_fill[8] = {2, 3, 2, 1};
  guint start = begin(header, DATATYPE);
  pack_type(header, rows->class, rows->type);
  end(header, start);
  start = begin(header, FILL_VALUE);
  g_byte_array_append(header, default_fill, sizeof default_fill);
  end(header, start);
  if (rows->compression != GST_CUDA_MATRIX_COMPRESSION_NONE) {
    GstCudaMatrixHdf5Filter filter =
        gst_cuda_matrix_compression_filter(rows->compression, (guint)cm_type_size(rows->type));
    pack_filter(header, &filter);
  }
}

static void pack_sizes(GByteArray *header, const GstCudaMatrixHdf5Rows *rows, gint64 first) {
  PACK(header, first, 8);
  for (guint axis = 0; axis < rows->rank; axis++)
    PACK(header, rows->sizes[axis], 8);
}

void gst_cuda_matrix_hdf5_pack_extent(GByteArray *header, const GstCudaMatrixHdf5Rows *rows,
                                      gint64 n_rows, gint64 root) {
  enum { HAS_LIMITS = 1, CHUNKED = 2 };
  guint start = begin(header, DATASPACE);
  PACK(header, 1, 1); /* the version */
  PACK(header, rows->rank + 1, 1);
  PACK(header, HAS_LIMITS, 6);
  pack_sizes(header, rows, n_rows);
  pack_sizes(header, rows, UNLIMITED);
  end(header, start);

  start = begin(header, LAYOUT);
  PACK(header, 3, 1); /* the version */
  PACK(header, CHUNKED, 1);
  PACK(header, rows->rank + 2, 1); /* a cell's bytes count as a last axis */
  PACK(header, root, 8);
  PACK(header, rows->chunk_rows, 4);
  for (guint axis = 0; axis < rows->rank; axis++)
    PACK(header, MAX(rows->sizes[axis], 1), 4);
  PACK(header, gst_cuda_matrix_hdf5_cell_size(rows), 4);
  end(header, start);
}

void gst_cuda_matrix_hdf5_pack_continuation(GByteArray *header, gint64 address, guint size) {
  guint start = begin(header, CONTINUATION);
  PACK(header, address, 8);
  PACK(header, size, 8);
  end(header, start);
}

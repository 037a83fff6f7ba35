#include "plugin/files/hdf5/recording.h"

#include "plugin/files/hdf5/links.h"

enum { LAYOUT = 1 };

typedef enum { NUMBERS, TIMES, FIRSTS, MINIMA, MAXIMA, MASKS, N_COLUMNS } Column;

static const gchar *const paths[N_COLUMNS] = {
    "/entry/data/frame",        "/entry/data/pts",          "/entry/invalid/first",
    "/entry/invalid/valid_min", "/entry/invalid/valid_max", "/entry/invalid/mask"};

struct H5Recording {
  H5Dataset *columns[N_COLUMNS]; /* NULL where there is none */
  gint64 first, end;             /* the frames for which `invalid` holds */
  GstCudaMatrixInvalid invalid;
};

void gst_cuda_matrix_h5_recording_free(H5Recording *self) {
  for (gint i = 0; i < N_COLUMNS; i++)
    g_clear_pointer(&self->columns[i], gst_cuda_matrix_h5_dataset_free);
  gst_cuda_matrix_invalid_clear(&self->invalid);
  g_free(self);
}

gboolean gst_cuda_matrix_h5_recording_open(GstCudaMatrixReader *reader, hid_t dataset,
                                           H5Recording **recording, GError **error) {
  g_auto(H5Handle) root = H5Gopen2(dataset, "/", H5P_DEFAULT);
  g_autofree gchar *path = gst_cuda_matrix_h5_path(dataset);
  gdouble layout = gst_cuda_matrix_h5_number(root, "cudamatrix_layout");
  if (layout > LAYOUT)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "it has cudamatrix_layout %g, which needs a later release of this plugin",
        layout);
  if (isnan(layout) || !g_str_equal(path, "/entry/data/data"))
    return TRUE;
  H5Recording *self = *recording = g_new0(H5Recording, 1);
  self->invalid = GST_CUDA_MATRIX_ALL_VALID;
  for (gint i = 0; i < N_COLUMNS; i++) {
    g_auto(H5Handle) object = gst_cuda_matrix_h5_open(reader, root, paths[i], error);
    if (object < 0 ||
        (object > 0 && !(self->columns[i] = gst_cuda_matrix_h5_dataset_new(reader, object, error))))
      return FALSE;
  }
  return TRUE;
}

static gint64 count_rows(const H5Dataset *column) {
  const hsize_t *sizes;
  return column && gst_cuda_matrix_h5_dataset_sizes(column, &sizes) > 0
             ? (gint64)MIN(sizes[0], G_MAXINT64 / 2)
             : 0;
}

static gboolean read_row(GstCudaMatrixReader *reader, const H5Recording *self, Column column,
                         gint64 row, gpointer values, GError **error) {
  const hsize_t *sizes, starts[] = {(hsize_t)row, 0, 0};
  const hsize_t counts[] = {1, (hsize_t)reader->shape.height,
                            gst_cuda_matrix_bitmap_stride(reader->shape.width)};
  H5Dataset *dataset = self->columns[column];
  if (row >= count_rows(dataset) ||
      gst_cuda_matrix_h5_dataset_sizes(dataset, &sizes) != (column == MASKS ? 3 : 1) ||
      (column == MASKS && (sizes[1] != counts[1] || sizes[2] != counts[2])))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its %s does not fit its frames",
                                       paths[column]);
  hid_t type = column < MINIMA ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
  H5Transfer transfer = {reader, column == MASKS ? H5T_NATIVE_UINT8 : type, .data = values};
  gboolean ok = gst_cuda_matrix_h5_dataset_read(dataset, &transfer, starts, counts, error);
  g_free(transfer.gaps);
  return ok;
}

static gboolean read_change(GstCudaMatrixReader *reader, H5Recording *self, gint64 change,
                            GError **error) {
  const GstCudaMatrixShape *shape = &reader->shape;
  gsize stride = gst_cuda_matrix_bitmap_stride(shape->width);
  g_autofree guint8 *bits = gst_cuda_matrix_bits_new(shape->width, shape->height);
  if (!read_row(reader, self, MINIMA, change, &self->invalid.valid_min, error) ||
      !read_row(reader, self, MAXIMA, change, &self->invalid.valid_max, error) ||
      !read_row(reader, self, MASKS, change, bits, error))
    return FALSE;
  for (gsize y = 1; shape->width % 8 && y <= (gsize)shape->height; y++)
    bits[y * stride - 1] &= (guint8)((1 << shape->width % 8) - 1);
  gst_cuda_matrix_bitmap_add_bits(&self->invalid.mask, g_steal_pointer(&bits), (gint)shape->width,
                                  (gint)shape->height);
  return TRUE;
}

/* The last change that begins at or before a frame. */
static gboolean find_change(GstCudaMatrixReader *reader, H5Recording *self, gint64 frame,
                            GError **error) {
  gint64 begun = 0;
  gst_cuda_matrix_invalid_clear(&self->invalid);
  self->first = 0;
  self->end = G_MAXINT64;
  for (gint64 end = count_rows(self->columns[FIRSTS]); begun < end;) {
    gint64 middle = (begun + end) / 2, first;
    if (!read_row(reader, self, FIRSTS, middle, &first, error))
      return FALSE;
    *(first <= frame ? &self->first : &self->end) = first;
    if (first <= frame)
      begun = middle + 1;
    else
      end = middle;
  }
  return begun == 0 || read_change(reader, self, begun - 1, error);
}

gboolean gst_cuda_matrix_h5_recording_stamp(GstCudaMatrixReader *reader, H5Recording *self,
                                            gint64 frame, GstCudaMatrixStamp *stamp,
                                            GError **error) {
  gint64 time;
  if (!read_row(reader, self, NUMBERS, frame, &stamp->number, error) ||
      !read_row(reader, self, TIMES, frame, &time, error) ||
      ((frame < self->first || frame >= self->end) && !find_change(reader, self, frame, error)))
    return FALSE;
  stamp->time = time < 0 ? GST_CLOCK_TIME_NONE : (GstClockTime)time;
  stamp->invalid = gst_cuda_matrix_invalid_copy(&self->invalid);
  return TRUE;
}

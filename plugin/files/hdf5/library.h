/* Calling libhdf5: its lock, handles and errors, and the small values that describe a dataset. */
#pragma once

#include <hdf5.h>

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* Any identifier. One that is not above 0 is none, and libhdf5 fails on it without harm. */
typedef hid_t H5Handle;

void gst_cuda_matrix_h5_release(H5Handle *handle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(H5Handle, gst_cuda_matrix_h5_release)

static inline H5Handle gst_cuda_matrix_h5_ref(H5Handle handle) {
  return H5Iinc_ref(handle) > 0 ? handle : 0;
}

static inline H5Handle gst_cuda_matrix_h5_steal(H5Handle *handle) {
  H5Handle stolen = *handle;
  *handle = 0;
  return stolen;
}

/* Holds the library, which is often built without locks, and keeps it from printing errors. */
typedef struct {
  H5E_auto2_t print;
  void *data;
} H5Session;

H5Session gst_cuda_matrix_h5_enter(void);
void gst_cuda_matrix_h5_leave(H5Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(H5Session, gst_cuda_matrix_h5_leave)

/* Sets the error of the last call, and is FALSE. `file` is the one at fault; NULL for the input. */
gboolean gst_cuda_matrix_h5_fail(GstCudaMatrixReader *reader, const gchar *file, GError **error);

/* The file that holds an object, as it was opened; and the object's path in that file. */
gchar *gst_cuda_matrix_h5_file_name(hid_t object);
gchar *gst_cuda_matrix_h5_path(hid_t object);

/* Equal for the same object, by whatever links it was reached. */
GBytes *gst_cuda_matrix_h5_identity(hid_t object);

/* The rank, and the sizes as the file states them. No source of a virtual dataset is opened. */
gint gst_cuda_matrix_h5_sizes(hid_t dataset, hid_t creation, hsize_t sizes[H5S_MAX_RANK]);

H5Handle gst_cuda_matrix_h5_attribute(hid_t object, const gchar *name);

/* These read an attribute or a small dataset whose values lie in its own file. Where there is none,
 * or one of another kind or with more values than `most`, they give NULL or 0. */
GStrv gst_cuda_matrix_h5_texts(hid_t field);
gint gst_cuda_matrix_h5_numbers(hid_t field, hid_t type, gpointer values, gint most);

/* An attribute of one value. The number is NaN, and the text NULL, where there is none. */
gchar *gst_cuda_matrix_h5_text(hid_t object, const gchar *name);
gdouble gst_cuda_matrix_h5_number(hid_t object, const gchar *name);
gboolean gst_cuda_matrix_h5_says(hid_t object, const gchar *name, const gchar *text);

G_END_DECLS

/* What a file format supplies. A file is a series of runs: frames of one shape that can be read in
 * any order, such as an array, a TIFF page or a model. To go back, the reader starts afresh. */
#pragma once

#include "plugin/files/reader.h"

G_BEGIN_DECLS

/* For a run that lasts as long as its input. */
#define GST_CUDA_MATRIX_UNCOUNTED G_MAXINT64

typedef struct GstCudaMatrixArray GstCudaMatrixArray;

typedef struct {
  const gchar *name;
  /* From the first bytes: 4096 of a file, at least 6 of a pipe, fewer if there are no more. */
  gboolean (*recognises)(const guint8 *head, gsize size);
  gboolean has_signature; /* so sure a one that it overrules the options for headerless bytes */
  gboolean reads_pipes;
  gboolean has_axes, has_datasets; /* whether `frame_axis` and `dataset` apply */
  gsize state_size;                /* of the reader's `state`, which begins as zeros */
  /* Begins the next run with gst_cuda_matrix_begin_run() or gst_cuda_matrix_begin_array(). At the
   * end of the file it begins none, and succeeds. NULL where the build lacks the format. */
  gboolean (*next)(GstCudaMatrixReader *reader, GError **error);
  /* Reads a frame of a run that is not an array. */
  gboolean (*read)(GstCudaMatrixReader *reader, gint64 index, gpointer data, GError **error);
  void (*clear)(gpointer state); /* may be NULL */
} GstCudaMatrixFileFormat;

struct GstCudaMatrixReader {
  GstCudaMatrixInput input;
  GstCudaMatrixReadOptions options;
  const GstCudaMatrixFileFormat *format;
  gpointer state;
  gint64 n_runs; /* begun so far */

  /* The present run. */
  GstCudaMatrixShape shape;
  gint64 first_frame, n_frames;
  GstCudaMatrixArray *array;
  gint64 found; /* within it */
};

#define GST_CUDA_MATRIX_READER_FAIL(reader, error, ...)                                            \
  (gst_cuda_matrix_input_fail(&(reader)->input, error, __VA_ARGS__), FALSE)

/* Fails on a shape that is empty or past the limits, unless there are no frames. */
gboolean gst_cuda_matrix_begin_run(GstCudaMatrixReader *reader, GstCudaMatrixShape shape,
                                   gint64 n_frames, GError **error);

/* Floats are signed. FALSE where there is no such type. */
gboolean gst_cuda_matrix_find_type(gboolean is_float, gboolean is_signed, gint64 size,
                                   CmType *type);

extern const GstCudaMatrixFileFormat gst_cuda_matrix_npy_format, gst_cuda_matrix_raw_format,
    gst_cuda_matrix_tiff_format, gst_cuda_matrix_hdf5_format, gst_cuda_matrix_png_format,
    gst_cuda_matrix_pgm_format, gst_cuda_matrix_pdb_format, gst_cuda_matrix_xyz_format,
    gst_cuda_matrix_text_format;

G_END_DECLS

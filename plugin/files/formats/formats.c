#include "plugin/files/formats/formats.h"

#include <string.h>

#include "plugin/files/formats/foreign.h"

enum { FILE_HEAD = 4096, PIPE_HEAD = 6 };

/* The first that recognises a file reads it. Each is gst_cuda_matrix_NAME_format, in its file. */
#define FORMATS(X)                                                                                 \
  X(npy, "npy")                                                                                    \
  X(tiff, "tif tiff btf tf8 stk lsm")                                                              \
  X(png, "png")                                                                                    \
  X(hdf5, "h5 hdf5 he5 nxs nx nc nc4 cxi emd")                                                     \
  X(matlab, "mat")                                                                                 \
  X(npz, "npz")                                                                                    \
  X(fits, "fits fit fts fz")                                                                       \
  X(cbf, "cbf")                                                                                    \
  X(edf, "edf")                                                                                    \
  X(mrc, "mrc mrcs st ali ccp4")                                                                   \
  X(pgm, "pgm ppm pnm")                                                                            \
  X(pdb, "pdb ent")                                                                                \
  X(xyz, "xyz extxyz")                                                                             \
  X(text, "csv tsv txt")

#define DECLARE(name, extensions)                                                                  \
  extern const GstCudaMatrixFileFormat gst_cuda_matrix_##name##_format;
FORMATS(DECLARE)
DECLARE(raw, "")

#define FORMAT(name, extensions) &gst_cuda_matrix_##name##_format,
static const GstCudaMatrixFileFormat *const formats[] = {FORMATS(FORMAT)};

#define EXTENSIONS(name, extensions) extensions,
static const gchar *const extensions[] = {FORMATS(EXTENSIONS)};

const GstCudaMatrixFileFormat *gst_cuda_matrix_format_of_extension(const gchar *path) {
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    if (gst_cuda_matrix_has_extension(path, extensions[i]))
      return formats[i];
  }
  return NULL;
}

const gchar *gst_cuda_matrix_format_name_of_extension(const gchar *path) {
  const GstCudaMatrixFileFormat *format = gst_cuda_matrix_format_of_extension(path);
  const GstCudaMatrixForeignFormat *foreign = gst_cuda_matrix_foreign_by_extension(path);
  return format ? format->name : foreign ? foreign->name : NULL;
}

static const GstCudaMatrixFileFormat *find(const guint8 *head, gsize size, gboolean by_signature) {
  for (gsize i = 0; size > 0 && i < G_N_ELEMENTS(formats); i++) {
    if (formats[i]->has_signature == by_signature && formats[i]->recognises(head, size))
      return formats[i];
  }
  return NULL;
}

static const GstCudaMatrixFileFormat *find_in_file(GstCudaMatrixInput *input) {
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    const GstCudaMatrixFileFormat *format = formats[i];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has no NULL */
    if (format->recognises_file && format->recognises_file(input))
      return format;
  }
  return NULL;
}

static void refuse(const GstCudaMatrixInput *input, const GstCudaMatrixForeignFormat *foreign,
                   GError **error) {
  if (foreign) {
    gst_cuda_matrix_input_fail(input, error, "%s files are not read: %s", foreign->name,
                               foreign->advice);
    return;
  }
  g_autoptr(GString) names = g_string_new(NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i]->name);
  gst_cuda_matrix_input_fail(input, error,
                             "its format is not recognised: it is none of %s. For headerless "
                             "bytes, set type, width and height on matrixfilesrc",
                             names->str);
}

const GstCudaMatrixFileFormat *gst_cuda_matrix_format_recognise(GstCudaMatrixReader *reader,
                                                                GError **error) {
  const GstCudaMatrixReadOptions *options = &reader->options;
  GstCudaMatrixInput *input = &reader->input;
  if (options->header_size > 0)
    return &gst_cuda_matrix_raw_format;

  gsize size;
  guint8 head[FILE_HEAD]; /* a copy, since a format may look elsewhere in the file */
  const guint8 *bytes =
      gst_cuda_matrix_input_peek(input, 0, input->is_pipe ? PIPE_HEAD : FILE_HEAD, &size, error);
  if (!bytes)
    return NULL;
  size = MIN(size, FILE_HEAD);
  memcpy(head, bytes, size);
  const GstCudaMatrixFileFormat *format = find(head, size, TRUE);
  if (format)
    return format;
  if (options->has_type || options->width || options->height)
    return &gst_cuda_matrix_raw_format;
  if (size == 0) {
    gst_cuda_matrix_input_fail(input, error, "it is empty");
    return NULL;
  }
  format = input->is_pipe ? NULL : find_in_file(input);
  if (!format && !gst_cuda_matrix_foreign_recognise(input->path, head, size, TRUE))
    format = find(head, size, FALSE);
  if (!format)
    refuse(input, gst_cuda_matrix_foreign_recognise(input->path, head, size, FALSE), error);
  return format;
}

#include "plugin/files/writers/writer.h"

#include <string.h>

#include "plugin/common/error.h"
#include "plugin/files/formats/foreign.h"
#include "plugin/files/formats/formats.h"
#include "plugin/files/writers/writer_format.h"

extern const GstCudaMatrixWriterFormat gst_cuda_matrix_npy_writer, gst_cuda_matrix_nexus_writer,
    gst_cuda_matrix_tiff_writer;

struct GstCudaMatrixWriter {
  const GstCudaMatrixWriterFormat *format;
  GstCudaMatrixRecording recording;
  gboolean takes_first_compression;
  GstCudaMatrixCompressor *compressor; /* NULL for none */
  gboolean has_begun, is_published;
  GError *failure; /* after which the file takes no more */
  gpointer packed; /* for frames that cannot be written as they lie */
};

static const GstCudaMatrixWriterFormat *choose_format(const gchar *path, GError **error) {
  static const GstCudaMatrixWriterFormat *const formats[] = {
      &gst_cuda_matrix_npy_writer, &gst_cuda_matrix_nexus_writer, &gst_cuda_matrix_tiff_writer};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    if (gst_cuda_matrix_has_extension(path, formats[i]->extensions))
      return formats[i];
  }
  const gchar *other = gst_cuda_matrix_format_name_of_extension(path);
  if (!other && gst_cuda_matrix_has_extension(path, "raw bin json jsonl"))
    other = strrchr(path, '.') + 1;
  if (!other)
    return &gst_cuda_matrix_npy_writer;
  (void)GST_CUDA_MATRIX_REFUSE(
      error,
      "Cannot write \"%s\": that is a name for a %s file. Frames are "
      "saved as .npy, as HDF5 (.h5, .hdf5, .nxs) or as TIFF (.tif, .tiff). "
      "For a table of results use metricssink, and for a picture matrixview ! pngenc ! filesink",
      path, other);
  return NULL;
}

static gboolean prepare(GstCudaMatrixWriter *self, const gchar *path, GError **error) {
  GstCudaMatrixRecording *recording = &self->recording;
  self->format = choose_format(path ? path : "", error);
  if (!self->format)
    return FALSE;
  recording->state = g_malloc0(self->format->state_size);
  recording->destination =
      gst_cuda_matrix_destination_open(path, GST_CUDA_MATRIX_DESTINATION_SEEKS, error);
  if (!recording->destination)
    return FALSE;
  GST_DEBUG("\"%s\" has the format of: %s", path, self->format->extensions);
  if (recording->compression == GST_CUDA_MATRIX_COMPRESSION_NONE)
    return TRUE;
  if (!self->format->compresses)
    return GST_CUDA_MATRIX_REFUSE(
        error, "Cannot write \"%s\": compression is for HDF5 (.h5, .hdf5, .nxs)", path);
  self->compressor = gst_cuda_matrix_compressor_new(recording->compression, error);
  return self->compressor != NULL;
}

GstCudaMatrixWriter *gst_cuda_matrix_writer_new(const gchar *path,
                                                GstCudaMatrixCompression compression,
                                                GError **error) {
  GstCudaMatrixWriter *self = g_new0(GstCudaMatrixWriter, 1);
  self->takes_first_compression = compression == GST_CUDA_MATRIX_COMPRESSION_AUTO;
  self->recording.compression =
      self->takes_first_compression ? GST_CUDA_MATRIX_COMPRESSION_NONE : compression;
  self->recording.invalid = GST_CUDA_MATRIX_ALL_VALID;
  if (prepare(self, path, error))
    return self;
  gst_cuda_matrix_writer_free(self);
  return NULL;
}

void gst_cuda_matrix_writer_free(GstCudaMatrixWriter *self) {
  GstCudaMatrixRecording *recording = &self->recording;
  if (self->is_published)
    self->format->trim(recording, NULL);
  if (recording->state && self->format->clear)
    self->format->clear(recording->state);
  g_free(recording->state);
  gst_cuda_matrix_invalid_clear(&recording->invalid);
  g_clear_pointer(&self->compressor, gst_cuda_matrix_compressor_free);
  g_clear_pointer(&recording->destination, gst_cuda_matrix_destination_free);
  g_clear_error(&self->failure);
  g_free(self->packed);
  g_free(self);
}

static gboolean begin(GstCudaMatrixWriter *self) {
  self->has_begun = !self->failure && self->format->begin(&self->recording, &self->failure);
  return self->has_begun;
}

static void publish(GstCudaMatrixWriter *self) {
  self->is_published =
      gst_cuda_matrix_destination_publish(self->recording.destination, &self->failure);
}

static gboolean report(const GstCudaMatrixWriter *self, GError **error) {
  const GError *failure = self->failure;
  if (failure && self->is_published)
    g_set_error(error, failure->domain, failure->code, "%s (%" G_GINT64_FORMAT " frames are saved)",
                failure->message, self->recording.n_frames);
  else if (failure)
    g_propagate_error(error, g_error_copy(failure));
  return !failure;
}

static void set_shape(GstCudaMatrixWriter *self, const GstCudaMatrixShape *shape) {
  self->has_begun &= gst_cuda_matrix_shape_equal(shape, &self->recording.shape);
  self->recording.shape = *shape;
}

gboolean gst_cuda_matrix_writer_expect(GstCudaMatrixWriter *self, const GstCudaMatrixShape *shape,
                                       GError **error) {
  if (self->recording.n_frames > 0 || self->failure)
    return TRUE;
  set_shape(self, shape);
  if (!self->has_begun && !gst_cuda_matrix_destination_replaces(self->recording.destination) &&
      begin(self))
    publish(self);
  return report(self, error);
}

static void pack_row(const CmView *frame, gint64 y, guint8 *to) {
  const guint8 *from = (const guint8 *)frame->data + y * frame->stride;
  gint size = cm_type_size(frame->type);
  if (cm_view_is_plain(frame)) {
    memcpy(to, from, (gsize)(frame->width * size));
    return;
  }
  for (gint64 x = 0; x < frame->width; x++) { /* only video is not plain: 8 or 16 bits */
    if (size == 1)
      to[x] = from[x * frame->step];
    else
      ((guint16 *)to)[x] = (guint16)cm_view_get(frame, x, y).i;
  }
}

/* `nan` is the cells to be made NaN, or NULL. */
static gconstpointer pack(GstCudaMatrixWriter *self, const CmView *frame,
                          const GstCudaMatrixInvalid *nan) {
  if (cm_view_is_packed(frame) && !nan)
    return frame->data;
  gsize size = gst_cuda_matrix_shape_bytes(&self->recording.shape);
  self->packed = self->packed ? self->packed : g_try_malloc(size);
  if (!self->packed) {
    (void)GST_CUDA_MATRIX_FAIL(&self->failure, RESOURCE, NO_SPACE_LEFT,
                               "There is no memory to pack a frame of %zu bytes", size);
    return NULL;
  }
  CmView packed = cm_view_packed(self->packed, frame->type, frame->width, frame->height);
  for (gint64 y = 0; y < frame->height; y++)
    pack_row(frame, y, (guint8 *)packed.data + y * packed.stride);
  if (nan)
    gst_cuda_matrix_invalid_stamp(nan, &packed);
  return packed.data;
}

static void append(GstCudaMatrixWriter *self, gconstpointer bytes, gsize size,
                   const GstCudaMatrixStamp *stamp) {
  GstCudaMatrixRecording *recording = &self->recording;
  if (!self->format->append(recording, bytes, size, stamp, &self->failure))
    return;
  recording->n_frames++;
  gst_cuda_matrix_invalid_clear(&recording->invalid);
  recording->invalid = gst_cuda_matrix_invalid_copy(&stamp->invalid);
  publish(self);
}

static gboolean admit(GstCudaMatrixWriter *self, const GstCudaMatrixShape *shape, GError **error) {
  const GstCudaMatrixRecording *recording = &self->recording;
  const GstCudaMatrixShape *first = &recording->shape;
  if (self->failure)
    return report(self, error);
  if (recording->n_frames == 0)
    set_shape(self, shape);
  return gst_cuda_matrix_shape_equal(shape, first) ||
         GST_CUDA_MATRIX_FAIL(
             error, STREAM, FORMAT,
             "Cannot add a %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
             " %s frame to \"%s\": its %" G_GINT64_FORMAT " frames are %" G_GINT64_FORMAT
             "x%" G_GINT64_FORMAT " %s, and a recording has one size and type",
             shape->width, shape->height, cm_type_name(shape->type),
             gst_cuda_matrix_destination_path(recording->destination), recording->n_frames,
             first->width, first->height, cm_type_name(first->type));
}

gboolean gst_cuda_matrix_writer_append(GstCudaMatrixWriter *self, const CmView *frame,
                                       const GstCudaMatrixStamp *stamp, GError **error) {
  GstCudaMatrixShape shape = {frame->type, frame->width, frame->height};
  if (!admit(self, &shape, error))
    return FALSE;
  GstCudaMatrixStamp saved = *stamp;
  gboolean as_nan =
      cm_type_is_float(frame->type) && !gst_cuda_matrix_invalid_is_empty(&stamp->invalid);
  if (as_nan)
    saved.invalid = GST_CUDA_MATRIX_ALL_VALID;
  gsize size = gst_cuda_matrix_shape_bytes(&shape);
  gconstpointer cells =
      self->has_begun || begin(self) ? pack(self, frame, as_nan ? &stamp->invalid : NULL) : NULL;
  if (cells && self->compressor)
    cells = gst_cuda_matrix_compress(self->compressor, cells, (guint)cm_type_size(shape.type),
                                     &size, &self->failure);
  if (cells)
    append(self, cells, size, &saved);
  return report(self, error);
}

gboolean gst_cuda_matrix_writer_takes(const GstCudaMatrixWriter *self,
                                      GstCudaMatrixCompression compression) {
  return compression == self->recording.compression ||
         (self->takes_first_compression && self->format->compresses &&
          self->recording.n_frames == 0);
}

gboolean gst_cuda_matrix_writer_append_chunk(GstCudaMatrixWriter *self,
                                             const GstCudaMatrixShape *shape,
                                             GstCudaMatrixCompression compression,
                                             gconstpointer bytes, gsize size,
                                             const GstCudaMatrixStamp *stamp, GError **error) {
  if (!admit(self, shape, error))
    return FALSE;
  if (compression != self->recording.compression) {
    GST_DEBUG("the recording takes the compression of its first frame");
    self->recording.compression = compression;
    self->compressor = gst_cuda_matrix_compressor_new(compression, &self->failure);
    self->has_begun = FALSE;
  }
  if (self->has_begun || begin(self))
    append(self, bytes, size, stamp);
  return report(self, error);
}

gboolean gst_cuda_matrix_writer_finish(GstCudaMatrixWriter *self, GError **error) {
  if (self->failure) /* which was reported */
    return TRUE;
  if ((self->has_begun || begin(self)) && self->format->trim(&self->recording, &self->failure) &&
      gst_cuda_matrix_destination_check(self->recording.destination, &self->failure))
    publish(self);
  return report(self, error);
}

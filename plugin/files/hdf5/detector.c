#include "plugin/files/hdf5/detector.h"

#include <string.h>

#include "plugin/common/error.h"
#include "plugin/files/hdf5/links.h"

/* The higher bits of a pixel mask only describe a pixel, as one that is interpolated. */
enum { REJECTING_BITS = 0xFFFF };

static void forget_masks(H5Detector *self) {
  gst_cuda_matrix_bitmap_clear(&self->mask);
  g_clear_pointer(&self->fixed, g_ptr_array_unref);
  g_clear_pointer(&self->changing, g_ptr_array_unref);
}

void gst_cuda_matrix_h5_detector_clear(H5Detector *self) {
  gst_cuda_matrix_h5_release(&self->group);
  forget_masks(self);
}

/* Of several detectors, the one whose `data` is this dataset. */
static H5Handle find_owner(GstCudaMatrixReader *reader, hid_t instrument, hid_t dataset) {
  g_autoptr(GPtrArray) names = gst_cuda_matrix_h5_children(instrument, TRUE);
  g_autoptr(GBytes) wanted = gst_cuda_matrix_h5_identity(dataset);
  for (guint i = 0; i < names->len; i++) {
    g_auto(H5Handle) group = gst_cuda_matrix_h5_open(reader, instrument, names->pdata[i], NULL);
    g_auto(H5Handle) data = gst_cuda_matrix_h5_open(reader, group, "data", NULL);
    g_autoptr(GBytes) identity = data > 0 ? gst_cuda_matrix_h5_identity(data) : NULL;
    if (identity && g_bytes_equal(identity, wanted))
      return gst_cuda_matrix_h5_steal(&group);
  }
  return 0;
}

static gboolean has(hid_t group, const gchar *name) {
  return group > 0 && H5Lexists(group, name, H5P_DEFAULT) > 0;
}

void gst_cuda_matrix_h5_detector_find(GstCudaMatrixReader *reader, H5Detector *self,
                                      const H5Choice *choice, hid_t object,
                                      GstCudaMatrixDimensions *dimensions) {
  if (!self->is_sought && choice->entry > 0) {
    g_auto(H5Handle) instrument =
        gst_cuda_matrix_h5_nexus_child(reader, choice->entry, "NXinstrument", "instrument");
    hid_t parent = instrument ? instrument : choice->entry;
    self->group = gst_cuda_matrix_h5_nexus_child(reader, parent, "NXdetector", "detector");
    if (!self->group)
      self->group = find_owner(reader, parent, object);
  }
  self->is_sought = TRUE;
  dimensions->is_frames |= choice->is_numbered;
  if (dimensions->rank == 4 && has(self->group, "threshold_1_channel"))
    dimensions->kinds[1] = GST_CUDA_MATRIX_AXIS_CHANNEL;
}

/* NaN where there is none. */
static gdouble number_at(GstCudaMatrixReader *reader, hid_t group, const gchar *path) {
  g_auto(H5Handle) field = gst_cuda_matrix_h5_open(reader, group, path, NULL);
  gdouble number;
  return gst_cuda_matrix_h5_numbers(field, H5T_NATIVE_DOUBLE, &number, 1) ? number : NAN;
}

static GStrv texts_at(GstCudaMatrixReader *reader, hid_t group, const gchar *path) {
  g_auto(H5Handle) field = gst_cuda_matrix_h5_open(reader, group, path, NULL);
  return gst_cuda_matrix_h5_texts(field);
}

gdouble gst_cuda_matrix_h5_detector_planned(GstCudaMatrixReader *reader, const H5Detector *self) {
  gdouble count = number_at(reader, self->group, "detectorSpecific/nimages") *
                  number_at(reader, self->group, "detectorSpecific/ntrigger");
  return count > 0 ? count : 0;
}

static gdouble frame_time(GstCudaMatrixReader *reader, hid_t detector) {
  g_auto(H5Handle) field = gst_cuda_matrix_h5_open(reader, detector, "frame_time", NULL);
  g_autofree gchar *unit = gst_cuda_matrix_h5_text(field, "units");
  return gst_cuda_matrix_seconds_of(number_at(reader, detector, "frame_time"), unit);
}

static gboolean is_dectris(GstCudaMatrixReader *reader, const H5Detector *self,
                           const H5Choice *choice, hid_t object) {
  g_auto(GStrv) description = texts_at(reader, self->group, "description");
  return (choice->is_numbered && self->group) || has(self->group, "detectorSpecific") ||
         H5Aexists(object, "image_nr_low") > 0 ||
         (description && g_regex_match_simple("dectris|eiger|pilatus", description[0],
                                              G_REGEX_CASELESS | G_REGEX_RAW, 0));
}

/* Gaps are all ones, also where a virtual dataset widens them; in signed frames -1 and -2. */
static void mark_gaps(GstCudaMatrixReader *reader, const H5Dataset *frames) {
  CmType type = reader->shape.type, source;
  if (gst_cuda_matrix_h5_dataset_source_type(reader, frames, &source))
    type = source;
  if (cm_type_is_float(type))
    return;
  if (cm_type_is_signed(type))
    gst_cuda_matrix_limit_values(reader, 0, INFINITY);
  else
    gst_cuda_matrix_limit_values(reader, -INFINITY,
                                 fmin((gdouble)(cm_type_greatest(type).u - 1), 0x1p63));
}

static gboolean add_mask(GstCudaMatrixReader *reader, H5Detector *self, const H5Choice *choice,
                         hid_t group, const gchar *path, GError **error) {
  g_auto(H5Handle) object = gst_cuda_matrix_h5_open(reader, group, path, error);
  if (H5Iget_type(object) != H5I_DATASET)
    return object >= 0;
  g_autoptr(H5Dataset) mask = gst_cuda_matrix_h5_dataset_new(reader, object, error);
  const hsize_t *sizes;
  if (!mask)
    return FALSE;
  gint rank = gst_cuda_matrix_h5_dataset_sizes(mask, &sizes);
  if ((rank == 2 || rank == 3) && sizes[rank - 2] == (hsize_t)reader->shape.height &&
      sizes[rank - 1] == (hsize_t)reader->shape.width)
    g_ptr_array_add(rank == 3 && sizes[0] != 1 ? self->changing : self->fixed,
                    g_steal_pointer(&mask));
  else if (choice->is_numbered && rank > 1)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its %s is not of the size of its frames",
                                       path);
  else
    GST_DEBUG("the detector's %s is for frames of another size", path);
  return TRUE;
}

static gboolean add_masks(GstCudaMatrixReader *reader, H5Detector *self, const H5Choice *choice,
                          const gchar *path, GError **error) {
  g_auto(H5Handle) group = gst_cuda_matrix_h5_open(reader, self->group, path, NULL);
  g_autoptr(GPtrArray) names = gst_cuda_matrix_h5_children(group, TRUE);
  for (guint i = 0; i < names->len; i++) {
    if (g_regex_match_simple("^pixel_mask(_[0-9]+)?$", names->pdata[i], G_REGEX_RAW, 0) &&
        !add_mask(reader, self, choice, group, names->pdata[i], error))
      return FALSE;
  }
  return TRUE;
}

static gboolean open_masks(GstCudaMatrixReader *reader, H5Detector *self, const H5Choice *choice,
                           GError **error) {
  GStrv names = reader->facts.channel_names;
  guint channel = reader->options.channel;
  g_autofree gchar *threshold = names && channel < g_strv_length(names)
                                    ? g_strconcat(names[channel], "_channel", NULL)
                                    : g_strdup_printf("threshold_%u_channel", channel + 1);
  forget_masks(self);
  self->shape = reader->shape;
  self->fixed = g_ptr_array_new_with_free_func((GDestroyNotify)gst_cuda_matrix_h5_dataset_free);
  self->changing = g_ptr_array_new_with_free_func((GDestroyNotify)gst_cuda_matrix_h5_dataset_free);
  return add_masks(reader, self, choice, ".", error) &&
         add_masks(reader, self, choice, "detectorSpecific", error) &&
         add_masks(reader, self, choice, threshold, error);
}

gboolean gst_cuda_matrix_h5_detector_describe(GstCudaMatrixReader *reader, H5Detector *self,
                                              const H5Choice *choice, hid_t object,
                                              const H5Dataset *frames, GError **error) {
  reader->facts.channel_names = texts_at(reader, choice->group, "channel");
  if (is_dectris(reader, self, choice, object))
    mark_gaps(reader, frames);
  if (!self->group)
    return TRUE;
  reader->facts.interval = frame_time(reader, self->group);
  gdouble highest = number_at(reader, self->group, "saturation_value");
  if (!(highest > 0))
    highest = number_at(reader, self->group, "detectorSpecific/countrate_correction_count_cutoff");
  if (!cm_type_is_float(reader->shape.type)) /* floats are no longer the detector's counts */
    gst_cuda_matrix_limit_values(reader, number_at(reader, self->group, "underload_value"),
                                 highest > 0 ? highest : INFINITY);
  return gst_cuda_matrix_shape_equal(&self->shape, &reader->shape) ||
         open_masks(reader, self, choice, error);
}

static gboolean read_mask(GstCudaMatrixReader *reader, H5Dataset *mask, gint64 frame,
                          GstCudaMatrixBitmap *bitmap, GError **error) {
  gint64 width = reader->shape.width, height = reader->shape.height;
  const hsize_t *sizes, starts[] = {(hsize_t)frame, 0, 0},
                        counts[] = {1, (hsize_t)height, (hsize_t)width};
  gint skipped = 3 - gst_cuda_matrix_h5_dataset_sizes(mask, &sizes);
  g_autofree gint64 *flags = NULL; /* signed and wide, as libhdf5 clips what it converts */
  if (!skipped && starts[0] >= sizes[0])
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its pixel_mask has fewer planes than it has frames");
  if (!gst_cuda_matrix_input_allocate(&reader->input, &flags,
                                      (gsize)(width * height) * sizeof *flags, error))
    return FALSE;
  H5Transfer transfer = {reader, H5T_NATIVE_INT64, .data = flags};
  gboolean ok =
      gst_cuda_matrix_h5_dataset_read(mask, &transfer, starts + skipped, counts + skipped, error);
  g_free(transfer.gaps);
  if (!ok)
    return FALSE;
  guint8 *bits = gst_cuda_matrix_bits_new(width, height);
  for (gint64 y = 0; y < height; y++) {
    for (gint64 x = 0; x < width; x++) {
      if (flags[y * width + x] & REJECTING_BITS)
        gst_cuda_matrix_bits_set(bits, width, x, y);
    }
  }
  gst_cuda_matrix_bitmap_add_bits(bitmap, bits, (gint)width, (gint)height);
  return TRUE;
}

gboolean gst_cuda_matrix_h5_detector_mask(GstCudaMatrixReader *reader, H5Detector *self,
                                          GError **error) {
  if (!self->fixed)
    return TRUE;
  for (; self->fixed->len > 0; g_ptr_array_remove_index(self->fixed, 0)) {
    if (!read_mask(reader, self->fixed->pdata[0], 0, &self->mask, error))
      return FALSE;
  }
  GstCudaMatrixBitmap *mask = &reader->stamp.invalid.mask;
  gst_cuda_matrix_bitmap_add(mask, &self->mask);
  for (guint i = 0; i < self->changing->len; i++) {
    if (!read_mask(reader, self->changing->pdata[i], reader->first_frame + reader->found, mask,
                   error))
      return FALSE;
  }
  return TRUE;
}

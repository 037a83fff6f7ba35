#include "plugin/files/formats/tiff/locate.h"

static void close_other(GstCudaMatrixTiffPlaces *places) {
  gst_cuda_matrix_tiff_clear(&places->other);
  if (places->other_name)
    gst_cuda_matrix_input_clear(&places->other_input);
  places->other_name = NULL;
  places->file = NULL;
}

void gst_cuda_matrix_tiff_places_clear(GstCudaMatrixTiffPlaces *places) {
  close_other(places);
  gst_cuda_matrix_tiff_clear(&places->own);
}

static gboolean open_other(GstCudaMatrixReader *reader, GstCudaMatrixTiffPlaces *places,
                           const gchar *name, GError **error) {
  if (name == places->other_name)
    return TRUE;
  close_other(places);
  g_autofree gchar *path = gst_cuda_matrix_input_sibling(&reader->input, name, error);
  if (!path)
    return FALSE;
  GST_DEBUG("going on in the part \"%s\"", path);
  places->other_name = name;
  gboolean ok = gst_cuda_matrix_input_open(&places->other_input, path, -1, error);
  places->other_input.n_threads = reader->options.n_threads;
  return ok && gst_cuda_matrix_tiff_open(&places->other, &places->other_input, error);
}

gboolean gst_cuda_matrix_tiff_locate(GstCudaMatrixReader *reader, GstCudaMatrixTiffPlaces *places,
                                     gint64 number, GError **error) {
  GstCudaMatrixTiff *file = &places->own;
  gint64 index = places->first + (places->is_contiguous ? 0 : number);
  if (places->image) {
    const GstCudaMatrixOmeRange *range = gst_cuda_matrix_ome_find(places->image, number);
    if (!range)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                         "plane %" G_GINT64_FORMAT
                                         " of its OME image is missing: no page is named for it",
                                         number);
    if (range->file && !open_other(reader, places, range->file, error))
      return FALSE;
    file = range->file ? &places->other : file;
    index = range->page + number - range->plane;
  }
  if (file == places->file && index == places->index && index == file->index)
    return TRUE;
  GstFlowReturn flow = gst_cuda_matrix_tiff_go(file, index, error);
  if (flow == GST_FLOW_EOS)
    return gst_cuda_matrix_input_fail(file->input, error,
                                      "it is truncated: it lacks page %" G_GINT64_FORMAT
                                      ", which its description promises",
                                      index);
  places->file = file;
  places->index = index;
  return flow == GST_FLOW_OK && gst_cuda_matrix_tiff_page_describe(file, &places->page, error);
}

/* TIFF and BigTIFF through libtiff. A run is a page, a series of pages, or an OME image. */
#include <string.h>

#include "plugin/files/format.h"

static gboolean recognises(const guint8 *head, gsize size) {
  return size >= 4 && (memcmp(head, "II*\0", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
                       memcmp(head, "II+\0", 4) == 0 || memcmp(head, "MM\0+", 4) == 0);
}

#ifdef HAVE_TIFF
#include <math.h>

#include "plugin/files/formats/palette.h"
#include "plugin/files/formats/tiff/gdal.h"
#include "plugin/files/formats/tiff/locate.h"
#include "plugin/files/formats/tiff/strips.h"
#include "plugin/files/formats/tiff_stamp.h"

typedef struct {
  GstCudaMatrixTiffPlaces places;
  GstCudaMatrixOme ome;
  GstCudaMatrixTiffMeaning meaning;
  /* The present run. */
  gint64 n_pages;   /* that have directories */
  gint64 mask_page; /* 0 for none */
  gint per_page;    /* of the run's planes */
  gboolean has_palette;
} State;

static guint32 kind_of_page(const GstCudaMatrixTiff *file) {
  return gst_cuda_matrix_tiff_long(file, TIFFTAG_SUBFILETYPE) &
         (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
}

/* Begins a run of pages like the present one. */
static gboolean begin_pages(GstCudaMatrixReader *reader, const GstCudaMatrixTiffSeries *series,
                            GError **error) {
  State *state = reader->state;
  const GstCudaMatrixTiffPage *page = &state->places.page;
  GstCudaMatrixPlanes planes = {.shape = page->shape,
                                .n_axes = series->n_axes,
                                .n_samples = page->n_samples,
                                .n_alpha = page->n_alpha};
  gboolean has_channels = gst_cuda_matrix_tiff_series_has_channels(series);
  memcpy(planes.axes, series->axes, sizeof series->axes);
  state->has_palette = page->photometric == PHOTOMETRIC_PALETTE &&
                       !state->meaning.ignores_palette && !page->is_sparse && !has_channels &&
                       page->n_samples * page->n_planes == 1 &&
                       (page->shape.type == CM_UINT8 || page->shape.type == CM_UINT16);
  state->per_page = state->has_palette ? gst_cuda_matrix_palette_channels(reader) : page->n_planes;
  if (state->per_page > 1 && has_channels && !series->planes_are_frames) {
    GstCudaMatrixAxis *last = &planes.axes[planes.n_axes - 1];
    if (last->kind != GST_CUDA_MATRIX_AXIS_CHANNEL)
      return GST_CUDA_MATRIX_READER_FAIL(
          reader, error,
          "it has channels both among its pages and as their separate planes; save "
          "it with its colours interleaved");
    last->size *= state->per_page;
  } else if (state->per_page > 1) {
    planes.axes[planes.n_axes++] = (GstCudaMatrixAxis){
        series->planes_are_frames ? GST_CUDA_MATRIX_AXIS_UNNAMED : GST_CUDA_MATRIX_AXIS_CHANNEL,
        state->per_page};
  }
  /* As for an array, frame-axis says that what looks like channels is frames. */
  for (gint i = 0;
       reader->options.has_frame_axis && !reader->options.has_channel && i < planes.n_axes; i++) {
    if (planes.axes[i].kind == GST_CUDA_MATRIX_AXIS_CHANNEL)
      planes.axes[i].kind = GST_CUDA_MATRIX_AXIS_UNNAMED;
  }
  if (!gst_cuda_matrix_begin_planes(reader, &planes, error))
    return FALSE;
  reader->facts.interval = state->meaning.interval;
  reader->facts.scale = state->meaning.scale;
  reader->facts.offset = state->meaning.offset;
  if (state->meaning.marks_by_negatives)
    gst_cuda_matrix_limit_values(reader, 0, INFINITY);
  if (page->photometric == PHOTOMETRIC_RGB && !has_channels)
    reader->facts.channel_names = gst_cuda_matrix_colour_names(TRUE);
  return gst_cuda_matrix_gdal_state_facts(reader, state->places.file, error);
}

/* ImageJ and tifffile write a plain stack as the first page's tags, all frames, and then the other
 * pages' tags. Those are left out past 4 GiB, and a cut file has lost them; the frames remain. */
static gboolean choose_storage(GstCudaMatrixReader *reader, GstCudaMatrixTiffSeries *series,
                               GError **error) {
  State *state = reader->state;
  GstCudaMatrixTiffPlaces *places = &state->places;
  const GstCudaMatrixTiffPage *page = &places->page;
  gdouble n_pages = gst_cuda_matrix_tiff_series_count(series);
  gint64 link = n_pages > 1 ? gst_cuda_matrix_tiff_link(&places->own) : 0;
  gint64 page_bytes = page->plane_bytes * page->n_planes;
  if (n_pages > G_MAXUINT32 || n_pages * (gdouble)page_bytes > (gdouble)(G_MAXINT64 / 4))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it promises more pages than any file holds");
  if (series->has_one_directory && !page->raster)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "it is a compressed stack with the tags of one page; save it as plain TIFF");
  gboolean tags_lead = (gint64)TIFFCurrentDirOffset(places->own.tiff) < page->raster;
  gboolean has_more = gst_cuda_matrix_input_size(&reader->input) > page->raster + page_bytes + 1;
  places->is_contiguous =
      n_pages > 1 &&
      (series->has_one_directory ||
       (tags_lead && (link == 0 ? has_more : link >= page->raster + (gint64)n_pages * page_bytes)));
  /* A page that an editor saved from a stack may still carry the stack's description; and one axis
   * says nothing that the pages themselves do not. */
  if (!places->is_contiguous && ((link == 0 && state->meaning.n_channels < 2) ||
                                 (series->n_axes < 2 && page->n_planes == 1 &&
                                  !gst_cuda_matrix_tiff_series_has_channels(series))))
    series->n_axes = 0;
  state->n_pages = places->is_contiguous && (series->has_one_directory || link == 0)
                       ? 1
                       : (gint64)gst_cuda_matrix_tiff_series_count(series);
  return TRUE;
}

/* GDAL puts a page's mask after it, or after its thumbnails. */
static gint64 find_mask(GstCudaMatrixTiff *file) {
  if (!gst_cuda_matrix_tiff_next_is_special(file))
    return 0;
  while (gst_cuda_matrix_tiff_go(file, file->index + 1, NULL) == GST_FLOW_OK &&
         kind_of_page(file)) {
    if (kind_of_page(file) == FILETYPE_MASK)
      return file->index;
  }
  return 0;
}

static gboolean next_pages(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  GstCudaMatrixTiffPlaces *places = &state->places;
  GstCudaMatrixTiff *file = &places->own;
  GstCudaMatrixTiffSeries series;
  GstFlowReturn flow;
  gint64 index = places->first + state->n_pages;
  while ((flow = gst_cuda_matrix_tiff_go(file, index, error)) == GST_FLOW_OK && kind_of_page(file))
    index++;
  if (flow == GST_FLOW_EOS && reader->n_runs == 0) /* a mask or a thumbnail that was saved alone */
    flow = gst_cuda_matrix_tiff_go(file, index = 0, error);
  if (flow != GST_FLOW_OK)
    return flow == GST_FLOW_EOS;
  places->first = index;
  places->is_contiguous = FALSE;
  if (!gst_cuda_matrix_tiff_locate(reader, places, 0, error) ||
      !gst_cuda_matrix_tiff_series_find(reader, file, &places->page, &series, &state->meaning,
                                        error) ||
      !choose_storage(reader, &series, error) || !begin_pages(reader, &series, error))
    return FALSE;
  state->mask_page = series.n_axes == 0 ? find_mask(file) : 0;
  return TRUE;
}

static gboolean add_parts(GstCudaMatrixReader *reader, const GstCudaMatrixOmeImage *image,
                          GError **error) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < image->ranges->len; i++) {
    const gchar *name = g_array_index(image->ranges, GstCudaMatrixOmeRange, i).file;
    if (!name || !g_hash_table_add(seen, (gpointer)name))
      continue;
    g_autofree gchar *path = gst_cuda_matrix_input_sibling(&reader->input, name, NULL);
    if (path && !gst_cuda_matrix_add_part(reader, path, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean next_image(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  if (reader->n_runs == state->ome.images->len)
    return TRUE;
  const GstCudaMatrixOmeImage *image = state->places.image =
      &g_array_index(state->ome.images, GstCudaMatrixOmeImage, reader->n_runs);
  state->meaning =
      (GstCudaMatrixTiffMeaning){.interval = image->interval, .scale = 1, .ignores_palette = TRUE};
  if (!add_parts(reader, image, error) ||
      !gst_cuda_matrix_tiff_locate(reader, &state->places, 0, error) ||
      !begin_pages(reader, &image->series, error))
    return FALSE;
  if (!reader->facts.channel_names) {
    reader->facts.channel_names = g_new0(gchar *, image->channel_names->len + 1);
    for (guint i = 0; i < image->channel_names->len; i++)
      reader->facts.channel_names[i] = g_strdup(image->channel_names->pdata[i]);
  }
  return TRUE;
}

/* A header that points to no page is a recording without frames. */
static gboolean has_no_page(GstCudaMatrixReader *reader) {
  gsize size;
  const guint8 *head = gst_cuda_matrix_input_peek(&reader->input, 0, 8, &size, NULL);
  return head && size >= 8 && memcmp(head, "II*\0\0\0\0\0", 8) == 0;
}

static gboolean open_file(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  GstCudaMatrixTiff *file = &state->places.own;
  if (!gst_cuda_matrix_tiff_open(file, &reader->input, error) ||
      !gst_cuda_matrix_ome_read(&state->ome, reader, file, error))
    return FALSE;
  /* An editor that cropped a page may have kept its description. */
  const GstCudaMatrixOmeImage *image =
      state->ome.images ? &g_array_index(state->ome.images, GstCudaMatrixOmeImage, 0) : NULL;
  if (image && TIFFLastDirectory(file->tiff) &&
      (image->width != gst_cuda_matrix_tiff_long(file, TIFFTAG_IMAGEWIDTH) ||
       image->height != gst_cuda_matrix_tiff_long(file, TIFFTAG_IMAGELENGTH)))
    gst_cuda_matrix_ome_clear(&state->ome);
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  if (!state->places.own.tiff && has_no_page(reader))
    return TRUE;
  if (!state->places.own.tiff && !open_file(reader, error))
    return FALSE;
  return state->ome.images ? next_image(reader, error) : next_pages(reader, error);
}

/* Goes to the page of a plane, and gives the plane's number from there. */
static gboolean go_to_plane(GstCudaMatrixReader *reader, gint64 *plane, GError **error) {
  State *state = reader->state;
  GstCudaMatrixTiffPlaces *places = &state->places;
  const GstCudaMatrixTiffPage *page = &places->page;
  gint64 index = *plane / state->per_page, n_planes = state->has_palette ? 1 : state->per_page;
  if (!gst_cuda_matrix_tiff_locate(reader, places, index, error))
    return FALSE;
  if (!gst_cuda_matrix_shape_equal(&page->shape, &reader->shape) ||
      page->n_samples != reader->planes.n_samples || page->n_planes != n_planes)
    return gst_cuda_matrix_input_fail(places->file->input, error,
                                      "page %" G_GINT64_FORMAT
                                      " differs in size or type from the first of its series",
                                      places->file->index);
  *plane = *plane % n_planes + (places->is_contiguous ? index * n_planes : 0);
  return !page->raster ||
         page->raster + (*plane + 1) * page->plane_bytes <=
             gst_cuda_matrix_input_size(places->file->input) ||
         gst_cuda_matrix_input_fail(
             places->file->input, error,
             "it is truncated: it does not hold all of frame %" G_GINT64_FORMAT,
             reader->first_frame + reader->found);
}

static gboolean find(GstCudaMatrixReader *reader, gint64 plane, GstCudaMatrixStamp *stamp,
                     GError **error) {
  const GstCudaMatrixTiffPlaces *places = &((State *)reader->state)->places;
  guint32 size;
  if (!go_to_plane(reader, &plane, error))
    return FALSE;
  if (places->image || places->is_contiguous)
    return TRUE;
  g_autofree gchar *description = gst_cuda_matrix_tiff_text(places->file, TIFFTAG_IMAGEDESCRIPTION);
  const guint8 *mask = gst_cuda_matrix_tiff_private(places->file, GST_CUDA_MATRIX_TIFF_MASK_TAG,
                                                    TIFF_UNDEFINED, &size);
  return gst_cuda_matrix_tiff_stamp_parse(reader, description, mask, size, stamp, error);
}

/* Entries have 16 bits, though some old programs wrote 8. */
static void apply_palette(GstCudaMatrixReader *reader, gpointer data) {
  const GstCudaMatrixTiffPlaces *places = &((State *)reader->state)->places;
  GstCudaMatrixPalette palette = {.size = (gsize)1 << places->page.bits};
  if (!TIFFGetField(places->file->tiff, TIFFTAG_COLORMAP, &palette.colours[0], &palette.colours[1],
                    &palette.colours[2]))
    return;
  for (gsize i = 0; reader->shape.type == CM_UINT8 && i < palette.size; i++) {
    if ((palette.colours[0][i] | palette.colours[1][i] | palette.colours[2][i]) > G_MAXUINT8)
      palette.shift = 8;
  }
  gst_cuda_matrix_palette_apply(reader, &palette, data);
}

static gboolean read_mask(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  GstCudaMatrixTiff *file = &state->places.own;
  GstCudaMatrixShape shape = {CM_UINT8, reader->shape.width, reader->shape.height};
  GstCudaMatrixTiffPage page;
  g_autofree guint8 *valid = NULL;
  if (gst_cuda_matrix_tiff_go(file, state->mask_page, error) != GST_FLOW_OK ||
      !gst_cuda_matrix_tiff_page_describe(file, &page, error))
    return FALSE;
  if (!gst_cuda_matrix_shape_equal(&page.shape, &shape) || page.n_samples * page.n_planes > 1)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its mask, page %" G_GINT64_FORMAT ", does not fit its image",
        state->mask_page);
  guint8 *mask = gst_cuda_matrix_frame_mask(reader, error);
  if (!mask ||
      !gst_cuda_matrix_input_allocate(&reader->input, &valid, (gsize)page.plane_bytes, error) ||
      !gst_cuda_matrix_tiff_page_read(reader, file, &page, 0, valid, error))
    return FALSE;
  for (gint64 i = 0; i < page.plane_bytes; i++)
    mask[i] |= !valid[i];
  return TRUE;
}

static gboolean read_plane(GstCudaMatrixReader *reader, gint64 plane, gpointer data,
                           GError **error) {
  State *state = reader->state;
  GstCudaMatrixTiffPlaces *places = &state->places;
  if (!go_to_plane(reader, &plane, error))
    return FALSE;
  g_autoptr(GstCudaMatrixChunks) chunks =
      gst_cuda_matrix_tiff_strips_locate(reader, places->file, &places->page, plane);
  if (chunks ? !gst_cuda_matrix_chunks_read(chunks, data, error)
             : !gst_cuda_matrix_tiff_page_read(reader, places->file, &places->page, plane, data,
                                               error))
    return FALSE;
  if (state->has_palette)
    apply_palette(reader, data);
  return !state->mask_page || read_mask(reader, error);
}

static GstCudaMatrixChunks *locate(GstCudaMatrixReader *reader, gint64 plane) {
  const State *state = reader->state;
  return !state->has_palette && !state->mask_page && go_to_plane(reader, &plane, NULL)
             ? gst_cuda_matrix_tiff_strips_locate(reader, state->places.file, &state->places.page,
                                                  plane)
             : NULL;
}

static void clear(gpointer data) {
  State *state = data;
  gst_cuda_matrix_tiff_places_clear(&state->places);
  gst_cuda_matrix_ome_clear(&state->ome);
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_tiff_format = {
    .name = "TIFF",
    .recognises = recognises,
    .has_signature = TRUE,
#ifdef HAVE_TIFF
    .state_size = sizeof(State),
    .next = next,
    .read = read_plane,
    .locate = locate,
    .find = find,
    .clear = clear,
#endif
};

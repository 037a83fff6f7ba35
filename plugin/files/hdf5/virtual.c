#include "plugin/files/hdf5/virtual.h"

#include <limits.h>
#include <string.h>

#include "plugin/files/hdf5/links.h"

enum { MOST_MAPPINGS = 1 << 20 };

struct H5Virtual {
  gchar *holder;
  gint rank;
  hsize_t sizes[H5S_MAX_RANK];
  GArray *mappings; /* by their first cell */
  GStringChunk *names;
  gdouble n_cells;
  /* On each axis, where the first of its unlimited mappings ends; unlimited if it has none. */
  hsize_t first_missing[H5S_MAX_RANK];
};

static void clear_mapping(gpointer data) {
  H5Mapping *mapping = data;
  gst_cuda_matrix_h5_selection_free(mapping->cells);
  gst_cuda_matrix_h5_selection_free(mapping->source);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(H5Mapping, clear_mapping)

void gst_cuda_matrix_h5_virtual_free(H5Virtual *self) {
  g_array_unref(self->mappings);
  g_string_chunk_free(self->names);
  g_free(self->holder);
  g_free(self);
}

static gchar *locate(const H5Virtual *self, const gchar *file) {
  return g_str_equal(file, ".") ? g_strdup(self->holder)
                                : gst_cuda_matrix_h5_locate(self->holder, file, "HDF5_VDS_PREFIX");
}

/* 0 where the file or the dataset is not there. */
static H5Handle open_source(GstCudaMatrixReader *reader, const H5Virtual *self,
                            const H5Mapping *mapping, GError **error) {
  g_autofree gchar *path = locate(self, mapping->file);
  g_auto(H5Handle) root = path ? gst_cuda_matrix_h5_open_file(reader, path, error) : 0;
  g_auto(H5Handle) source =
      root < 0 ? -1 : gst_cuda_matrix_h5_open(reader, root, mapping->dataset, error);
  return source < 0 || H5Iget_type(source) == H5I_DATASET ? gst_cuda_matrix_h5_steal(&source) : 0;
}

static gboolean fail_to_find(GstCudaMatrixReader *reader, const H5Mapping *mapping,
                             GError **error) {
  g_autofree gchar *name = g_strconcat(mapping->file, "::", mapping->dataset, NULL);
  return gst_cuda_matrix_h5_fail_to_find(
      reader, g_str_equal(mapping->file, ".") ? mapping->dataset : name, error);
}

H5Handle gst_cuda_matrix_h5_virtual_open(GstCudaMatrixReader *reader, const H5Virtual *self,
                                         const H5Mapping *mapping, GError **error) {
  H5Handle source = open_source(reader, self, mapping, error);
  return source != 0 || fail_to_find(reader, mapping, error) ? source : -1;
}

/* In a name, %b is the number of a block, and %% a percent sign. */
static const gchar *expand(H5Virtual *self, const gchar *pattern, hsize_t block, gboolean shared) {
  g_autoptr(GString) name = g_string_new(NULL);
  for (const gchar *at = pattern; *at; at++) {
    if (at[0] == '%' && at[1] == 'b')
      g_string_append_printf(name, "%" G_GUINT64_FORMAT, (guint64)block);
    else
      g_string_append_c(name, *at);
    at += at[0] == '%' && (at[1] == 'b' || at[1] == '%');
  }
  return (shared ? g_string_chunk_insert_const : g_string_chunk_insert)(self->names, name->str);
}

/* A copy, with the names that the patterns have for a block. */
static H5Mapping instantiate(H5Virtual *self, const H5Mapping *pattern, hsize_t block) {
  return (H5Mapping){.file = expand(self, pattern->file, block, FALSE),
                     .dataset = expand(self, pattern->dataset, block, TRUE),
                     .cells = gst_cuda_matrix_h5_selection_copy(pattern->cells),
                     .source = gst_cuda_matrix_h5_selection_copy(pattern->source)};
}

/* Takes the mapping. */
static gboolean add(GstCudaMatrixReader *reader, H5Virtual *self, H5Mapping *mapping,
                    GError **error) {
  g_autofree gchar *path = locate(self, mapping->file);
  mapping->order = self->mappings->len;
  g_array_append_val(self->mappings, *mapping);
  *mapping = (H5Mapping){0};
  if (self->mappings->len > MOST_MAPPINGS)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its virtual dataset is past the limit of %d sources", MOST_MAPPINGS);
  return !path || gst_cuda_matrix_add_part(reader, path, error);
}

/* Notes where the unlimited slab of a mapping ends for now. */
static void end_slab(H5Virtual *self, const H5Selection *cells, const H5Slab *slab,
                     hsize_t length) {
  hsize_t *first_missing = &self->first_missing[slab - cells->slabs];
  *first_missing = MIN(*first_missing, gst_cuda_matrix_h5_slab_index(slab, length));
}

/* Cuts both selections to what the source holds. */
static gboolean limit_to_source(GstCudaMatrixReader *reader, H5Virtual *self, H5Mapping *mapping,
                                GError **error) {
  H5Slab *ours = gst_cuda_matrix_h5_unlimited_slab(mapping->cells);
  H5Slab *theirs = gst_cuda_matrix_h5_unlimited_slab(mapping->source);
  hsize_t sizes[H5S_MAX_RANK] = {0};
  g_auto(H5Handle) source = gst_cuda_matrix_h5_virtual_open(reader, self, mapping, error);
  if (source < 0)
    return FALSE;
  g_auto(H5Handle) creation = H5Dget_create_plist(source);
  gst_cuda_matrix_h5_sizes(source, creation, sizes);
  ours->length = theirs->length =
      gst_cuda_matrix_h5_slab_count(theirs, sizes[theirs - mapping->source->slabs]);
  end_slab(self, mapping->cells, ours, ours->length);
  return TRUE;
}

/* A source for each block, up to the last there is. One that is missing before that counts, so that
 * it is reported. */
static gboolean add_numbered(GstCudaMatrixReader *reader, H5Virtual *self, const H5Mapping *pattern,
                             GError **error) {
  for (hsize_t block = 0;; block++) {
    g_auto(H5Mapping) mapping = instantiate(self, pattern, block);
    g_auto(H5Handle) source = open_source(reader, self, &mapping, NULL);
    if (source == 0) {
      g_auto(H5Mapping) next = instantiate(self, pattern, block + 1);
      source = open_source(reader, self, &next, NULL);
    }
    H5Slab *slab = gst_cuda_matrix_h5_unlimited_slab(mapping.cells);
    if (source == 0) {
      end_slab(self, mapping.cells, slab, block * slab->block);
      return block > 0 || fail_to_find(reader, &mapping, error);
    }
    slab->start += block * slab->stride;
    slab->length = slab->block;
    if (!add(reader, self, &mapping, error) ||
        !gst_cuda_matrix_input_pause(&reader->input, 0, error))
      return FALSE;
  }
}

static gboolean load(GstCudaMatrixReader *reader, H5Virtual *self, hid_t creation, gsize index,
                     GError **error) {
  gchar file[PATH_MAX] = "", dataset[PATH_MAX] = "";
  g_auto(H5Handle) cells = H5Pget_virtual_vspace(creation, index);
  if (H5Sget_select_type(cells) == H5S_SEL_NONE)
    return TRUE;
  g_auto(H5Handle) source = H5Pget_virtual_srcspace(creation, index);
  if (source < 0 || H5Sget_simple_extent_ndims(cells) != self->rank ||
      H5Pget_virtual_filename(creation, index, file, sizeof file - 1) < 0 ||
      H5Pget_virtual_dsetname(creation, index, dataset, sizeof dataset - 1) < 0)
    return gst_cuda_matrix_h5_fail(reader, self->holder, error);
  g_auto(H5Mapping) pattern = {file, dataset, gst_cuda_matrix_h5_selection_new(cells),
                               .source = gst_cuda_matrix_h5_selection_new(source)};
  if (!pattern.cells)
    pattern.cells = gst_cuda_matrix_h5_selection_of_all(self->rank, self->sizes);
  const H5Slab *unlimited = gst_cuda_matrix_h5_unlimited_slab(pattern.cells);
  if (unlimited && !gst_cuda_matrix_h5_unlimited_slab(pattern.source))
    return add_numbered(reader, self, &pattern, error);
  g_auto(H5Mapping) mapping = instantiate(self, &pattern, 0);
  return (!unlimited || limit_to_source(reader, self, &mapping, error)) &&
         add(reader, self, &mapping, error);
}

/* Returns how many cells the box from `low` to `high` has selected. */
static gdouble find_bounds(const H5Selection *cells, hsize_t *low, hsize_t *high) {
  gdouble count = 1;
  if (cells->irregular)
    return H5Sget_select_bounds(cells->irregular, low, high) < 0
               ? 0
               : (gdouble)H5Sget_select_npoints(cells->irregular);
  for (gint i = 0; i < cells->rank; i++) {
    low[i] = cells->slabs[i].start;
    high[i] = gst_cuda_matrix_h5_slab_index(&cells->slabs[i], cells->slabs[i].length - 1);
    count *= (gdouble)cells->slabs[i].length;
  }
  return count;
}

static gdouble place_of(const H5Virtual *self, const hsize_t *cell) {
  gdouble place = 0;
  for (gint i = 0; i < self->rank; i++)
    place = place * (gdouble)self->sizes[i] + (gdouble)cell[i];
  return place;
}

static gint compare_places(gconstpointer a, gconstpointer b) {
  gdouble first = ((const H5Mapping *)a)->first, second = ((const H5Mapping *)b)->first;
  return (first > second) - (first < second);
}

/* While a run is followed, it ends with the source that is furthest behind. */
static void arrange(H5Virtual *self, gboolean is_followed) {
  H5Mapping *mappings = (H5Mapping *)self->mappings->data;
  hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0}, ends[H5S_MAX_RANK] = {0};
  for (guint m = 0; m < self->mappings->len; m++) {
    gdouble count = find_bounds(mappings[m].cells, low, high);
    self->n_cells += count;
    for (gint i = 0; count > 0 && i < self->rank; i++)
      ends[i] = MAX(ends[i], high[i] + 1);
  }
  for (gint i = 0; i < self->rank; i++) {
    if (self->first_missing[i] != H5S_UNLIMITED)
      self->sizes[i] = is_followed ? MIN(ends[i], self->first_missing[i]) : ends[i];
  }
  for (guint m = 0; m < self->mappings->len; m++) {
    gboolean is_empty = find_bounds(mappings[m].cells, low, high) == 0;
    mappings[m].first = is_empty ? -1 : place_of(self, low);
    mappings[m].last = is_empty ? -1 : place_of(self, high);
  }
  g_array_sort(self->mappings, compare_places);
  for (guint m = 0; m < self->mappings->len; m++)
    mappings[m].reach = MAX(mappings[m].last, m > 0 ? mappings[m - 1].reach : -1);
}

H5Virtual *gst_cuda_matrix_h5_virtual_new(GstCudaMatrixReader *reader, const gchar *holder,
                                          hid_t creation, gint rank, hsize_t *sizes,
                                          GError **error) {
  H5Virtual *self = g_new0(H5Virtual, 1);
  gsize count = 0;
  H5Pget_virtual_count(creation, &count);
  self->holder = g_strdup(holder);
  self->rank = rank;
  self->names = g_string_chunk_new(4096);
  self->mappings = g_array_new(FALSE, FALSE, sizeof(H5Mapping));
  g_array_set_clear_func(self->mappings, clear_mapping);
  memcpy(self->sizes, sizes, sizeof self->sizes);
  for (gint i = 0; i < rank; i++)
    self->first_missing[i] = H5S_UNLIMITED;
  for (gsize i = 0; i < count; i++) {
    if (!load(reader, self, creation, i, error)) {
      gst_cuda_matrix_h5_virtual_free(self);
      return NULL;
    }
  }
  arrange(self, reader->options.follow);
  memcpy(sizes, self->sizes, sizeof self->sizes);
  return self;
}

guint gst_cuda_matrix_h5_virtual_count(const H5Virtual *self) {
  return self->mappings->len;
}

gdouble gst_cuda_matrix_h5_virtual_cells(const H5Virtual *self) {
  return self->n_cells;
}

static gint compare_orders(gconstpointer a, gconstpointer b) {
  return (gint)(*(H5Mapping *const *)a)->order - (gint)(*(H5Mapping *const *)b)->order;
}

GPtrArray *gst_cuda_matrix_h5_virtual_find(const H5Virtual *self, const hsize_t *low,
                                           const hsize_t *high) {
  H5Mapping *mappings = (H5Mapping *)self->mappings->data;
  gdouble first = place_of(self, low), last = place_of(self, high);
  guint begun = 0;
  for (guint end = self->mappings->len; begun < end;) {
    guint middle = (begun + end) / 2;
    if (mappings[middle].first <= last)
      begun = middle + 1;
    else
      end = middle;
  }
  GPtrArray *found = g_ptr_array_new();
  for (guint m = begun; m-- > 0 && mappings[m].reach >= first;) {
    if (mappings[m].last >= first)
      g_ptr_array_add(found, &mappings[m]);
  }
  g_ptr_array_sort(found, compare_orders);
  return found;
}

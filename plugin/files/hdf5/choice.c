#include "plugin/files/hdf5/choice.h"

#include <string.h>

#include "plugin/common/error.h"
#include "plugin/files/hdf5/links.h"
#include "plugin/files/hdf5/types.h"

#define PART_NAME "data_%06u"

enum { MAX_LISTED = 20, MOST_DEPTH = 64, MOST_DEFAULTS = 8 };

/* How much an array looks like frames. The candidates are those of the best grade. */
typedef enum { GRADE_NONE, GRADE_ROW, GRADE_NARROW, GRADE_FRAMES } Grade;

typedef struct {
  GstCudaMatrixReader *reader;
  GHashTable *seen; /* NeXus gives its data two names, and groups can hold themselves */
  GPtrArray *names;
  Grade grade;
  GError *trouble; /* the first link that leads nowhere, behind which the frames may be */
} Search;

void gst_cuda_matrix_h5_choice_clear(H5Choice *choice) {
  gst_cuda_matrix_h5_release(&choice->group);
  gst_cuda_matrix_h5_release(&choice->entry);
  g_clear_pointer(&choice->names, g_ptr_array_unref);
}

static Grade grade_of(hid_t dataset) {
  hsize_t sizes[H5S_MAX_RANK];
  CmType type;
  if (H5Iget_type(dataset) != H5I_DATASET || !gst_cuda_matrix_h5_find_type(dataset, &type))
    return GRADE_NONE;
  g_auto(H5Handle) creation = H5Dget_create_plist(dataset);
  gint rank = gst_cuda_matrix_h5_sizes(dataset, creation, sizes), n_long = 0;
  for (gint axis = 0; axis < rank; axis++)
    n_long += sizes[axis] != 1;
  if (rank < 2 || n_long == 0)
    return rank < 1 ? GRADE_NONE : GRADE_ROW;
  return n_long > 1 ? GRADE_FRAMES : GRADE_NARROW;
}

/* MATLAB keeps the insides of cells, objects and sparse matrices in groups. */
static gboolean is_internal(hid_t group, const gchar *name) {
  return g_str_equal(name, "#refs#") || g_str_equal(name, "#subsystem#") ||
         H5Aexists(group, "MATLAB_sparse") > 0;
}

static void search_group(Search *search, hid_t group, const gchar *path, gint depth) {
  g_autoptr(GPtrArray) names = gst_cuda_matrix_h5_children(group, FALSE);
  for (guint i = 0; i < names->len; i++) {
    const gchar *name = names->pdata[i];
    g_autofree gchar *full = g_build_path("/", "/", path, name, NULL);
    g_auto(H5Handle) child = gst_cuda_matrix_h5_open(search->reader, group, name,
                                                     search->trouble ? NULL : &search->trouble);
    if (child <= 0 || !g_hash_table_add(search->seen, gst_cuda_matrix_h5_identity(child)))
      continue;
    if (H5Iget_type(child) == H5I_GROUP && depth == MOST_DEPTH && !search->trouble)
      gst_cuda_matrix_input_fail(&search->reader->input, &search->trouble,
                                 "its groups are past the limit of %d levels", MOST_DEPTH);
    if (H5Iget_type(child) == H5I_GROUP && depth < MOST_DEPTH && !is_internal(child, name))
      search_group(search, child, full, depth + 1);
    Grade grade = grade_of(child);
    if (grade > search->grade)
      g_ptr_array_set_size(search->names, 0);
    if (grade > GRADE_NONE && grade >= search->grade)
      g_ptr_array_add(search->names, g_steal_pointer(&full));
    search->grade = MAX(search->grade, grade);
  }
}

static GPtrArray *list_candidates(GstCudaMatrixReader *reader, hid_t group, const gchar *path,
                                  GError **trouble) {
  g_autoptr(GHashTable) seen =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
  Search search = {reader, seen, .names = g_ptr_array_new_with_free_func(g_free)};
  g_hash_table_add(seen, gst_cuda_matrix_h5_identity(group));
  if (!is_internal(group, ""))
    search_group(&search, group, path, 0);
  if (search.trouble)
    g_propagate_error(trouble, search.trouble);
  return search.names;
}

static gchar *join_names(const GPtrArray *names) {
  GString *text = g_string_new(names->len ? "" : "none");
  for (guint i = 0; i < MIN(names->len, MAX_LISTED); i++)
    g_string_append_printf(text, "%s%s", i ? ", " : "", (const gchar *)names->pdata[i]);
  if (names->len > MAX_LISTED)
    g_string_append_printf(text, " and %u more", names->len - MAX_LISTED);
  return g_string_free(text, FALSE);
}

H5Handle gst_cuda_matrix_h5_nexus_child(GstCudaMatrixReader *reader, hid_t group, const gchar *kind,
                                        const gchar *usual_name) {
  g_autoptr(GPtrArray) names = gst_cuda_matrix_h5_children(group, FALSE);
  g_auto(H5Handle) found = 0;
  for (guint i = 0; i < names->len; i++) {
    g_auto(H5Handle) child = gst_cuda_matrix_h5_open(reader, group, names->pdata[i], NULL);
    if (!gst_cuda_matrix_h5_says(child, "NX_class", kind))
      continue;
    if (found)
      return 0;
    found = gst_cuda_matrix_h5_steal(&child);
  }
  if (!found)
    found = gst_cuda_matrix_h5_open(reader, group, usual_name, NULL);
  return H5Iget_type(found) == H5I_GROUP ? gst_cuda_matrix_h5_steal(&found) : 0;
}

/* From the root, an entry or an NXdata to the NXdata that is its default. */
static H5Handle find_nexus_data(GstCudaMatrixReader *reader, hid_t start, H5Handle *entry,
                                GError **error) {
  g_auto(H5Handle) group = gst_cuda_matrix_h5_ref(start);
  for (gint step = 0; group > 0 && step < MOST_DEFAULTS; step++) {
    if (gst_cuda_matrix_h5_says(group, "NX_class", "NXdata"))
      break;
    g_autofree gchar *name = gst_cuda_matrix_h5_text(group, "default");
    H5Handle next = name ? gst_cuda_matrix_h5_open(reader, group, name, error) : 0;
    if (next == 0 && step == 0)
      next = gst_cuda_matrix_h5_nexus_child(reader, group, "NXentry", "entry");
    if (next == 0)
      next = gst_cuda_matrix_h5_nexus_child(reader, group, "NXdata", "data");
    if (next == 0)
      break;
    gst_cuda_matrix_h5_release(entry);
    *entry = group;
    group = next;
  }
  return gst_cuda_matrix_h5_steal(&group);
}

/* Older files mark the dataset, not the group. */
static gchar *find_signal(GstCudaMatrixReader *reader, hid_t group) {
  g_autofree gchar *signal = gst_cuda_matrix_h5_text(group, "signal");
  if (signal && !strchr(signal, '/') && H5Lexists(group, signal, H5P_DEFAULT) > 0)
    return g_steal_pointer(&signal);
  if (H5Lexists(group, "data_000001", H5P_DEFAULT) > 0)
    return H5Lexists(group, "data", H5P_DEFAULT) > 0 ? g_strdup("data") : NULL;
  if (!gst_cuda_matrix_h5_says(group, "NX_class", "NXdata"))
    return NULL;
  g_autoptr(GPtrArray) names = gst_cuda_matrix_h5_children(group, TRUE);
  for (guint i = 0; i < names->len; i++) {
    g_auto(H5Handle) child = gst_cuda_matrix_h5_open(reader, group, names->pdata[i], NULL);
    if (gst_cuda_matrix_h5_number(child, "signal") == 1 ||
        gst_cuda_matrix_h5_says(child, "signal", "1"))
      return g_strdup(names->pdata[i]);
  }
  return H5Lexists(group, "data", H5P_DEFAULT) > 0 ? g_strdup("data") : NULL;
}

/* From the first number to the last, so that a link that is left out is missed too. */
static gboolean list_parts(GstCudaMatrixReader *reader, hid_t group, GPtrArray *parts,
                           GError **error) {
  g_autoptr(GPtrArray) names = gst_cuda_matrix_h5_children(group, TRUE);
  guint first = 1, last = 0;
  for (guint i = 0; i < names->len; i++) {
    const gchar *name = names->pdata[i];
    guint64 number;
    if (!g_str_has_prefix(name, "data_") || strlen(name) != strlen("data_000001") ||
        !g_ascii_string_to_unsigned(name + strlen("data_"), 10, 0, G_MAXUINT, &number, NULL))
      continue;
    first = MIN(first, (guint)number);
    last = MAX(last, (guint)number);
    if (!gst_cuda_matrix_h5_add_linked_part(reader, group, name, error))
      return FALSE;
  }
  for (guint number = first; number <= last; number++)
    g_ptr_array_add(parts, g_strdup_printf(PART_NAME, number));
  return TRUE;
}

/* Leaves the names empty where the file names no frames: its default plot may be a curve. */
static gboolean choose_by_nexus(GstCudaMatrixReader *reader, hid_t start, H5Choice *choice,
                                GError **error) {
  choice->group = find_nexus_data(reader, start, &choice->entry, error);
  if (choice->group < 0 || !list_parts(reader, choice->group, choice->names, error))
    return FALSE;
  g_autofree gchar *signal = find_signal(reader, choice->group);
  choice->is_numbered = choice->names->len > 0 && (!signal || g_str_has_prefix(signal, "data_0"));
  if (choice->is_numbered)
    return TRUE;
  g_ptr_array_set_size(choice->names, 0);
  g_auto(H5Handle) dataset =
      signal ? gst_cuda_matrix_h5_open(reader, choice->group, signal, error) : 0;
  if (dataset > 0 &&
      (H5Aexists(start, "cudamatrix_layout") > 0 || grade_of(dataset) >= GRADE_NARROW))
    g_ptr_array_add(choice->names, g_steal_pointer(&signal));
  return dataset >= 0;
}

/* What a NeXus detector says holds for its data, and not for its masks and flat fields. */
static void choose_path(GstCudaMatrixReader *reader, hid_t root, const gchar *path,
                        H5Choice *choice) {
  g_autofree gchar *full = g_canonicalize_filename(path, "/");
  g_autofree gchar *folder = g_path_get_dirname(full), *name = g_path_get_basename(full);
  g_autofree gchar *top = g_strndup(full, 1 + strcspn(full + 1, "/"));
  gst_cuda_matrix_h5_release(&choice->group);
  gst_cuda_matrix_h5_release(&choice->entry);
  choice->group = gst_cuda_matrix_h5_open(reader, root, folder, NULL);
  if (!g_str_equal(top, full) && (g_str_equal(name, "data") || g_str_has_prefix(name, "data_0") ||
                                  gst_cuda_matrix_h5_says(choice->group, "signal", name)))
    choice->entry = gst_cuda_matrix_h5_open(reader, root, top, NULL);
  g_ptr_array_add(choice->names, g_steal_pointer(&name));
}

static gboolean choose_in_group(GstCudaMatrixReader *reader, hid_t root, hid_t group,
                                const gchar *path, H5Choice *choice, GError **error) {
  if (!choose_by_nexus(reader, group, choice, error))
    return FALSE;
  if (choice->names->len > 0 && !choice->entry) { /* the NXdata itself was named */
    g_autofree gchar *full = g_canonicalize_filename(path, "/");
    g_autofree gchar *parent = g_path_get_dirname(full);
    choice->entry = gst_cuda_matrix_h5_open(reader, root, parent, NULL);
  }
  if (choice->names->len > 0)
    return TRUE;
  g_autoptr(GError) trouble = NULL;
  g_autoptr(GPtrArray) names = list_candidates(reader, group, path, &trouble);
  g_autofree gchar *list = join_names(names);
  if (trouble && names->len <= 1) {
    g_propagate_error(error, g_steal_pointer(&trouble));
    return FALSE;
  }
  if (names->len == 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "it has no array of integers or floats under %s", path);
  if (names->len > 1)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "it holds several arrays; pick one with dataset=NAME or FILE::NAME, of %s",
        list);
  GST_DEBUG("%s is the only candidate", list);
  choose_path(reader, root, names->pdata[0], choice);
  return TRUE;
}

gboolean gst_cuda_matrix_h5_choose(GstCudaMatrixReader *reader, hid_t root, H5Choice *choice,
                                   GError **error) {
  const gchar *path = reader->options.dataset ? reader->options.dataset : "/";
  g_auto(H5Handle) object = gst_cuda_matrix_h5_open(reader, root, path, error);
  choice->names = g_ptr_array_new_with_free_func(g_free);
  if (object < 0)
    return FALSE;
  if (object == 0) {
    g_autoptr(GPtrArray) names = list_candidates(reader, root, "/", NULL);
    g_autofree gchar *list = join_names(names);
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "it has no dataset \"%s\"; its arrays of numbers are: %s", path, list);
  }
  if (H5Iget_type(object) == H5I_GROUP)
    return choose_in_group(reader, root, object, path, choice, error);
  choose_path(reader, root, path, choice);
  return TRUE;
}

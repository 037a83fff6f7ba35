#include "plugin/files/hdf5/library.h"

enum { MOST_TEXTS = 1024, LONGEST_TEXT = 4096, LONGEST_COMPLAINT = 300 };

G_LOCK_DEFINE_STATIC(library);

void gst_cuda_matrix_h5_release(H5Handle *handle) {
  if (*handle > 0)
    H5Idec_ref(*handle);
  *handle = 0;
}

H5Session gst_cuda_matrix_h5_enter(void) {
  H5Session session = {0};
  G_LOCK(library);
  H5Eget_auto2(H5E_DEFAULT, &session.print, &session.data);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  return session;
}

void gst_cuda_matrix_h5_leave(H5Session *session) {
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, session->print, session->data);
  G_UNLOCK(library);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *text) {
  if (depth == 0 && entry->desc)
    g_string_assign(text, entry->desc);
  return 0;
}

gboolean gst_cuda_matrix_h5_fail(GstCudaMatrixReader *reader, const gchar *file, GError **error) {
  g_autoptr(GString) text = g_string_new("it is damaged");
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, text);
  g_string_truncate(text, MIN(text->len, LONGEST_COMPLAINT));
  if (g_regex_match_simple("(bad|wrong|unknown) .*version", text->str, G_REGEX_RAW, 0))
    g_string_append(text, "; unless it is damaged, it needs a newer libhdf5 than this "
                          "one, " G_STRINGIFY(H5_VERS_MAJOR) "." G_STRINGIFY(H5_VERS_MINOR) ", or a copy by a newer h5repack with --high=2");
  if (!file || g_str_equal(file, reader->input.path))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "libhdf5 says: %s", text->str);
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "of its part \"%s\", libhdf5 says: %s", file,
                                     text->str);
}

static gchar *get_name(hid_t object, ssize_t (*get)(hid_t, char *, size_t)) {
  ssize_t length = get(object, NULL, 0);
  gsize size = (gsize)MAX(length, 0) + 1;
  gchar *name = g_malloc0(size);
  get(object, name, size);
  return name;
}

gchar *gst_cuda_matrix_h5_file_name(hid_t object) {
  return get_name(object, H5Fget_name);
}

gchar *gst_cuda_matrix_h5_path(hid_t object) {
  return get_name(object, H5Iget_name);
}

GBytes *gst_cuda_matrix_h5_identity(hid_t object) {
  g_autofree gchar *name = gst_cuda_matrix_h5_file_name(object);
  gpointer file = gst_cuda_matrix_file_identity(name);
  GByteArray *key = g_byte_array_append(g_byte_array_new(), (const guint8 *)&file, sizeof file);
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info = {0};
  H5Oget_info3(object, &info, H5O_INFO_BASIC);
  g_byte_array_append(key, (const guint8 *)&info.token, sizeof info.token);
#else
  H5O_info_t info = {0};
  H5Oget_info2(object, &info, H5O_INFO_BASIC);
  g_byte_array_append(key, (const guint8 *)&info.addr, sizeof info.addr);
#endif
  return g_byte_array_free_to_bytes(key);
}

gint gst_cuda_matrix_h5_sizes(hid_t dataset, hid_t creation, hsize_t sizes[H5S_MAX_RANK]) {
  gsize n_mappings = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    H5Pget_virtual_count(creation, &n_mappings);
  g_auto(H5Handle) space = n_mappings ? H5Pget_virtual_vspace(creation, 0) : H5Dget_space(dataset);
  return H5Sget_simple_extent_dims(space, sizes, NULL);
}

H5Handle gst_cuda_matrix_h5_attribute(hid_t object, const gchar *name) {
  return object > 0 && H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : 0;
}

static gboolean is_attribute(hid_t field) {
  return H5Iget_type(field) == H5I_ATTR;
}

static gssize count_values(hid_t field) {
  if (field <= 0)
    return 0;
  g_auto(H5Handle) creation = is_attribute(field) ? 0 : H5Dget_create_plist(field);
  if (creation && (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0))
    return 0;
  g_auto(H5Handle) space = is_attribute(field) ? H5Aget_space(field) : H5Dget_space(field);
  return H5Sget_simple_extent_npoints(space);
}

static gboolean read_values(hid_t field, hid_t type, gpointer values) {
  return (is_attribute(field) ? H5Aread(field, type, values)
                              : H5Dread(field, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values)) >= 0;
}

GStrv gst_cuda_matrix_h5_texts(hid_t field) {
  gssize count = count_values(field);
  if (count < 1 || count > MOST_TEXTS)
    return NULL;
  g_auto(H5Handle) type = is_attribute(field) ? H5Aget_type(field) : H5Dget_type(field);
  gsize size = H5Tget_size(type);
  if (H5Tget_class(type) != H5T_STRING || size > LONGEST_TEXT)
    return NULL;
  gboolean is_variable = H5Tis_variable_str(type) > 0;
  g_autofree gpointer values = g_malloc0((gsize)count * MAX(size, sizeof(gchar *)));
  if (!read_values(field, type, values))
    return NULL;
  GStrv texts = g_new0(gchar *, (gsize)count + 1);
  for (gssize i = 0; i < count; i++) {
    gchar *text = is_variable ? ((gchar **)values)[i] : (gchar *)values + (gsize)i * size;
    texts[i] = g_strchomp(is_variable ? g_strdup(text ? text : "") : g_strndup(text, size));
    if (is_variable)
      H5free_memory(text);
  }
  return texts;
}

gint gst_cuda_matrix_h5_numbers(hid_t field, hid_t type, gpointer values, gint most) {
  gssize count = count_values(field);
  return count >= 1 && count <= most && read_values(field, type, values) ? (gint)count : 0;
}

gchar *gst_cuda_matrix_h5_text(hid_t object, const gchar *name) {
  g_auto(H5Handle) attribute = gst_cuda_matrix_h5_attribute(object, name);
  g_auto(GStrv) texts = gst_cuda_matrix_h5_texts(attribute);
  return texts ? g_strdup(texts[0]) : NULL;
}

gdouble gst_cuda_matrix_h5_number(hid_t object, const gchar *name) {
  g_auto(H5Handle) attribute = gst_cuda_matrix_h5_attribute(object, name);
  gdouble number;
  return gst_cuda_matrix_h5_numbers(attribute, H5T_NATIVE_DOUBLE, &number, 1) ? number : NAN;
}

gboolean gst_cuda_matrix_h5_says(hid_t object, const gchar *name, const gchar *text) {
  g_autofree gchar *value = gst_cuda_matrix_h5_text(object, name);
  return value && g_ascii_strcasecmp(value, text) == 0;
}

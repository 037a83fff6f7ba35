/* The header of each dataset continues in one block, which holds the extents of them all. When an
 * object is added, that block and every header are written anew at the end of the file, and then
 * the superblock points at the new root. */
#include "plugin/files/writers/hdf5_file.h"

#include "plugin/files/writers/pack.h"

enum { PAGE = 4096, HEADER_PREFIX = 16, LAYOUT_VERSION = 1 };

typedef GstCudaMatrixHdf5Object Object;

struct GstCudaMatrixHdf5File {
  GstCudaMatrixHdf5Space space;
  Object *root;
  gboolean has_new_objects;
  GByteArray *extents;
  gint64 extents_address;
};

static void free_object(gpointer data) {
  Object *object = data;
  gst_cuda_matrix_hdf5_chunks_clear(&object->chunks);
  g_clear_pointer(&object->members, g_ptr_array_unref);
  g_byte_array_unref(object->attributes);
  g_free(object->name);
  g_free(object);
}

static Object *new_object(GstCudaMatrixHdf5File *file, const gchar *name,
                          const GstCudaMatrixHdf5Rows *rows) {
  Object *object = g_new(Object, 1);
  *object = (Object){.file = file, .name = g_strdup(name), .attributes = g_byte_array_new()};
  file->has_new_objects = TRUE;
  if (!rows) {
    object->members = g_ptr_array_new_with_free_func(free_object);
    return object;
  }
  object->rows = *rows;
  object->chunks = (GstCudaMatrixHdf5Chunks){.space = &file->space,
                                             .rank = rows->rank + 1,
                                             .row_size = gst_cuda_matrix_hdf5_cell_size(rows),
                                             .chunk_rows = rows->chunk_rows};
  for (guint axis = 0; axis < rows->rank; axis++)
    object->chunks.row_size *= rows->sizes[axis];
  gst_cuda_matrix_hdf5_expect(&file->space, object->chunks.row_size * rows->chunk_rows);
  return object;
}

GstCudaMatrixHdf5File *gst_cuda_matrix_hdf5_file_new(GstCudaMatrixDestination *destination) {
  GstCudaMatrixHdf5File *file = g_new0(GstCudaMatrixHdf5File, 1);
  gst_cuda_matrix_hdf5_space_init(&file->space, destination);
  file->extents = g_byte_array_new();
  file->root = new_object(file, "/", NULL);
  gst_cuda_matrix_hdf5_set_text(file->root, "creator", PACKAGE);
  gst_cuda_matrix_hdf5_set_number(file->root, "cudamatrix_layout", CM_INT64,
                                  &(gint64){LAYOUT_VERSION});
  return file;
}

void gst_cuda_matrix_hdf5_file_free(GstCudaMatrixHdf5File *file) {
  free_object(file->root);
  g_byte_array_unref(file->extents);
  g_clear_error(&file->space.error);
  g_free(file);
}

Object *gst_cuda_matrix_hdf5_root(GstCudaMatrixHdf5File *file) {
  return file->root;
}

GstCudaMatrixHdf5Space *gst_cuda_matrix_hdf5_space(GstCudaMatrixHdf5File *file) {
  return &file->space;
}

Object *gst_cuda_matrix_hdf5_find(const Object *group, const gchar *name) {
  for (guint i = 0; i < group->members->len; i++) {
    Object *member = group->members->pdata[i];
    if (g_str_equal(member->name, name))
      return member;
  }
  return NULL;
}

Object *gst_cuda_matrix_hdf5_add(Object *group, const gchar *name,
                                 const GstCudaMatrixHdf5Rows *rows) {
  Object *member = new_object(group->file, name, rows);
  g_ptr_array_add(group->members, member);
  return member;
}

void gst_cuda_matrix_hdf5_remove(Object *group, Object *member) {
  g_ptr_array_remove(group->members, member);
}

void gst_cuda_matrix_hdf5_set_text(Object *object, const gchar *name, const gchar *text) {
  GstCudaMatrixHdf5Reference reference;
  gst_cuda_matrix_hdf5_store(&object->file->space, &(GstCudaMatrixHdf5Sequence){text, strlen(text)},
                             1, 1, &reference);
  gst_cuda_matrix_hdf5_pack_attribute(object->attributes, name, GST_CUDA_MATRIX_HDF5_TEXT, CM_UINT8,
                                      &reference);
}

void gst_cuda_matrix_hdf5_set_number(Object *object, const gchar *name, CmType type,
                                     gconstpointer value) {
  gst_cuda_matrix_hdf5_pack_attribute(object->attributes, name, GST_CUDA_MATRIX_HDF5_NUMBER, type,
                                      value);
}

static void pack_extent(GByteArray *bytes, const Object *dataset) {
  gst_cuda_matrix_hdf5_pack_extent(bytes, &dataset->rows, dataset->chunks.n_rows,
                                   gst_cuda_matrix_hdf5_chunks_root(&dataset->chunks));
}

static void pack_own_extents(GByteArray *extents, const Object *group) {
  for (guint i = 0; i < group->members->len; i++) {
    Object *member = group->members->pdata[i];
    member->extent_offset = extents->len;
    if (!member->members)
      pack_extent(extents, member);
  }
}

/* A kill can part a write between two pages, so a group's datasets are kept within one. */
static void pack_extents(GByteArray *extents, const Object *group) { /* NOLINT(misc-no-recursion) */
  guint start = extents->len;
  pack_own_extents(extents, group);
  if (start % PAGE + (extents->len - start) > PAGE) {
    g_byte_array_set_size(extents, start);
    gst_cuda_matrix_pad(extents, PAGE);
    pack_own_extents(extents, group);
  }
  for (guint i = 0; i < group->members->len; i++) {
    const Object *member = group->members->pdata[i];
    if (member->members)
      pack_extents(extents, member);
  }
}

/* Returns its address. */
static gint64 write_header(const Object *object) { /* NOLINT(misc-no-recursion) */
  g_autoptr(GByteArray) header = g_byte_array_new();
  g_autoptr(GByteArray) extent = g_byte_array_new();
  /* Version 1; the count of messages; one link to it; the size of the messages here. */
  g_byte_array_append(header, (const guint8[HEADER_PREFIX]){1, 0, 0, 0, 1}, HEADER_PREFIX);
  if (object->members) {
    gst_cuda_matrix_hdf5_pack_group(header, object->members->len);
    for (guint i = 0; i < object->members->len; i++) {
      const Object *member = object->members->pdata[i];
      gst_cuda_matrix_hdf5_pack_link(header, member->name, i, write_header(member));
    }
  } else {
    pack_extent(extent, object);
    gst_cuda_matrix_hdf5_pack_dataset(header, &object->rows);
    gst_cuda_matrix_hdf5_pack_continuation(
        header, object->file->extents_address + object->extent_offset, extent->len);
  }
  g_byte_array_append(header, object->attributes->data, object->attributes->len);
  guint size = header->len - HEADER_PREFIX;
  GST_WRITE_UINT16_LE(header->data + 2,
                      gst_cuda_matrix_hdf5_count_messages(header->data + HEADER_PREFIX, size) +
                          gst_cuda_matrix_hdf5_count_messages(extent->data, extent->len));
  GST_WRITE_UINT32_LE(header->data + 8, size);
  return gst_cuda_matrix_hdf5_place(&object->file->space, header->data, header->len);
}

gboolean gst_cuda_matrix_hdf5_commit(GstCudaMatrixHdf5File *file, GError **error) {
  GstCudaMatrixHdf5Space *space = &file->space;
  g_byte_array_set_size(file->extents, 0);
  pack_extents(file->extents, file->root);
  if (file->has_new_objects)
    file->extents_address = gst_cuda_matrix_hdf5_allocate(space, file->extents->len, PAGE);
  gst_cuda_matrix_hdf5_write(space, file->extents_address, file->extents->data, file->extents->len);
  if (file->has_new_objects)
    gst_cuda_matrix_hdf5_set_root(space, write_header(file->root));
  file->has_new_objects = FALSE;
  if (space->error)
    g_propagate_error(error, g_error_copy(space->error));
  return !space->error;
}

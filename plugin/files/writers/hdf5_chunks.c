/* A node of a version 1 B-tree is a header, then keys and children in turn, and a last key. A key
 * is a chunk's size in bytes, a mask of filters, and its first cell on each axis and one more. */
#include "plugin/files/writers/hdf5_chunks.h"

#include "plugin/files/writers/pack.h"

enum { LEVEL = 5, COUNT = 6, LEFT = 8, RIGHT = 16, HEADER_SIZE = 24 }; /* offsets in a node */
enum { CHILDREN_LOG2 = 6, CHILDREN = 1 << CHILDREN_LOG2, KEY_ROW = 8 };

static gsize key_size(const GstCudaMatrixHdf5Chunks *chunks) {
  return KEY_ROW + 8 * ((gsize)chunks->rank + 1);
}

static gsize key_at(const GstCudaMatrixHdf5Chunks *chunks, gsize index) {
  return HEADER_SIZE + index * (key_size(chunks) + 8);
}

static gsize child_at(const GstCudaMatrixHdf5Chunks *chunks, gsize index) {
  return key_at(chunks, index) + key_size(chunks);
}

static gsize node_size(const GstCudaMatrixHdf5Chunks *chunks) {
  return child_at(chunks, CHILDREN);
}

void gst_cuda_matrix_hdf5_chunks_clear(GstCudaMatrixHdf5Chunks *chunks) {
  for (guint level = 0; level < chunks->n_levels; level++)
    g_free(chunks->last[level].bytes);
}

gint64 gst_cuda_matrix_hdf5_chunks_root(const GstCudaMatrixHdf5Chunks *chunks) {
  return chunks->n_levels ? chunks->last[chunks->n_levels - 1].address
                          : GST_CUDA_MATRIX_HDF5_NOWHERE;
}

/* Every key is known in advance, so that no parent changes while its child fills. */
static void begin_node(GstCudaMatrixHdf5Chunks *chunks, guint level, gint64 first_row,
                       gint64 left) {
  GstCudaMatrixHdf5Node *node = &chunks->last[level];
  g_free(node->bytes);
  node->bytes = g_malloc0(node_size(chunks));
  node->address = gst_cuda_matrix_hdf5_allocate(chunks->space, (gint64)node_size(chunks), 8);
  memcpy(node->bytes, (const guint8[]){'T', 'R', 'E', 'E', 1, (guint8)level}, LEVEL + 1);
  GST_WRITE_UINT64_LE(node->bytes + LEFT, left);
  GST_WRITE_UINT64_LE(node->bytes + RIGHT, GST_CUDA_MATRIX_HDF5_NOWHERE);
  for (gsize i = 0; i <= CHILDREN; i++) {
    GST_WRITE_UINT64_LE(node->bytes + key_at(chunks, i) + KEY_ROW,
                        first_row + ((gint64)i * chunks->chunk_rows << CHILDREN_LOG2 * level));
    if (i < CHILDREN)
      GST_WRITE_UINT64_LE(node->bytes + child_at(chunks, i), GST_CUDA_MATRIX_HDF5_NOWHERE);
  }
}

static void add_child(GstCudaMatrixHdf5Chunks *chunks, guint level, gint64 child, gsize size) {
  const GstCudaMatrixHdf5Node *node = &chunks->last[level];
  gsize index = GST_READ_UINT16_LE(node->bytes + COUNT);
  GST_WRITE_UINT32_LE(node->bytes + key_at(chunks, index), size);
  GST_WRITE_UINT64_LE(node->bytes + child_at(chunks, index), child);
  GST_WRITE_UINT16_LE(node->bytes + COUNT, index + 1);
  gst_cuda_matrix_hdf5_write(chunks->space, node->address, node->bytes,
                             index == 0 ? node_size(chunks) : key_at(chunks, index + 1));
}

/* Enters the chunk that begins at the next row. */
static void index_chunk(GstCudaMatrixHdf5Chunks *chunks, gint64 child, gsize size) {
  if (chunks->n_levels == 0) {
    begin_node(chunks, chunks->n_levels++, 0, GST_CUDA_MATRIX_HDF5_NOWHERE);
    chunks->first_leaf = chunks->last[0].address;
  }
  guint level = 0;
  for (; GST_READ_UINT16_LE(chunks->last[level].bytes + COUNT) == CHILDREN; level++) {
    gint64 full = chunks->last[level].address;
    if (level + 1 == chunks->n_levels) {
      begin_node(chunks, chunks->n_levels++, 0, GST_CUDA_MATRIX_HDF5_NOWHERE);
      add_child(chunks, level + 1, full,
                GST_READ_UINT32_LE(chunks->last[level].bytes + HEADER_SIZE));
    }
    begin_node(chunks, level, chunks->n_rows, full);
    add_child(chunks, level, child, size);
    child = chunks->last[level].address;
    gst_cuda_matrix_hdf5_write(chunks->space, full + RIGHT, &child, sizeof child);
  }
  add_child(chunks, level, child, size);
}

void gst_cuda_matrix_hdf5_append(GstCudaMatrixHdf5Chunks *chunks, gconstpointer rows,
                                 gint64 count) {
  gint64 row_size = chunks->row_size, chunk_size = chunks->chunk_rows * row_size;
  if (row_size == 0) {
    chunks->n_rows += count;
    return;
  }
  for (gint64 done = 0, piece; done < count; done += piece) {
    gint64 used = chunks->n_rows % chunks->chunk_rows;
    piece = MIN(count - done, chunks->chunk_rows - used);
    if (used == 0)
      chunks->last_chunk = gst_cuda_matrix_hdf5_allocate(chunks->space, chunk_size, 8);
    gst_cuda_matrix_hdf5_write(chunks->space, chunks->last_chunk + used * row_size,
                               (const guint8 *)rows + done * row_size, (gsize)(piece * row_size));
    if (used == 0)
      index_chunk(chunks, chunks->last_chunk, (gsize)chunk_size);
    chunks->n_rows += piece;
  }
}

void gst_cuda_matrix_hdf5_append_chunk(GstCudaMatrixHdf5Chunks *chunks, gconstpointer data,
                                       gsize size) {
  index_chunk(chunks, gst_cuda_matrix_hdf5_place(chunks->space, data, size), size);
  chunks->n_rows += chunks->chunk_rows;
}

static gboolean read_back(GstCudaMatrixHdf5Space *space, gint64 address, gpointer data,
                          gsize size) {
  return !space->error && gst_cuda_matrix_destination_read_at(space->destination, address, data,
                                                              size, &space->error);
}

void gst_cuda_matrix_hdf5_visit(const GstCudaMatrixHdf5Chunks *chunks,
                                void (*visit)(gconstpointer rows, gint64 count, gpointer data),
                                gpointer data) {
  g_autofree guint8 *leaf = g_malloc(node_size(chunks));
  g_autofree guint8 *rows = g_malloc((gsize)(chunks->chunk_rows * chunks->row_size));
  gint64 next_leaf = chunks->first_leaf;
  for (gint64 chunk = 0; chunk * chunks->chunk_rows < chunks->n_rows; chunk++) {
    gsize index = (gsize)chunk % CHILDREN;
    gint64 count = MIN(chunks->chunk_rows, chunks->n_rows - chunk * chunks->chunk_rows);
    if ((index == 0 && !read_back(chunks->space, next_leaf, leaf, node_size(chunks))) ||
        !read_back(chunks->space, (gint64)GST_READ_UINT64_LE(leaf + child_at(chunks, index)), rows,
                   (gsize)(count * chunks->row_size)))
      return;
    next_leaf = (gint64)GST_READ_UINT64_LE(leaf + RIGHT);
    visit(rows, count, data);
  }
}

#include "plugin/files/writers/hdf5_space.h"

#include <sys/resource.h>

#include "plugin/files/writers/pack.h"

enum { SUPERBLOCK_SIZE = 96, LEAST_MARGIN = 16 << 20, MOST_MARGIN = 1 << 30, CHUNKS_IN_MARGIN = 3 };
enum { LEAST_HEAP = 4096, FULL_HEAP = 1 << 18, HEAP_HEADER = 16, OBJECT_HEADER = 16 };

void gst_cuda_matrix_hdf5_space_init(GstCudaMatrixHdf5Space *space,
                                     GstCudaMatrixDestination *destination) {
  *space = (GstCudaMatrixHdf5Space){
      .destination = destination, .end = SUPERBLOCK_SIZE, .margin = LEAST_MARGIN};
}

/* Version 0, which has no flag that a kill could leave set, and no checksum. */
static gboolean write_superblock(const GstCudaMatrixHdf5Space *space, GError **error) {
  const struct {
    gchar signature[8];
    guint8 versions[5], offset_size, length_size, reserved;
    guint16 leaf_k, internal_k;
    guint32 flags;
    gint64 base, free_space, end, driver, root_name, root, root_cache[3];
  } superblock = {.signature = "\x89HDF\r\n\x1a\n",
                  .offset_size = 8,
                  .length_size = 8,
                  .leaf_k = 4,
                  .internal_k = 16,
                  .free_space = GST_CUDA_MATRIX_HDF5_NOWHERE,
                  .end = space->declared_end,
                  .driver = GST_CUDA_MATRIX_HDF5_NOWHERE,
                  .root = space->root};
  G_STATIC_ASSERT(sizeof superblock == SUPERBLOCK_SIZE);
  return gst_cuda_matrix_destination_write_at(space->destination, 0, &superblock, sizeof superblock,
                                              error);
}

/* A margin that lasts for a second or so, and that no limit on a file's size forbids. */
static gint64 next_margin(GstCudaMatrixHdf5Space *space, gint64 end) {
  gint64 now = g_get_monotonic_time();
  if (now - space->margin_time < G_TIME_SPAN_SECOND)
    space->margin = MIN(2 * space->margin, MOST_MARGIN);
  space->margin_time = now;
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur > G_MAXINT64)
    return space->margin;
  return CLAMP(((gint64)limit.rlim_cur - end) / 3, 0, space->margin);
}

/* libhdf5 reads the superblock once. It refuses a file that was shorter than the declared end just
 * before that, and any address past that end later on. So for the sake of those who read during the
 * recording, the declared end runs a margin ahead of the data. The size runs two more ahead, which
 * covers the next declared end even if the margin doubles. */
static void extend(GstCudaMatrixHdf5Space *space, gint64 end) {
  gint64 margin = next_margin(space, end);
  if (margin && gst_cuda_matrix_destination_resize(space->destination, end + 3 * margin, NULL))
    space->declared_end = end + margin;
  else if (end > space->declared_end &&
           gst_cuda_matrix_destination_resize(space->destination, end, &space->error))
    space->declared_end = end;
  if (!space->error)
    write_superblock(space, &space->error);
}

void gst_cuda_matrix_hdf5_expect(GstCudaMatrixHdf5Space *space, gint64 chunk_size) {
  gint64 margin = MIN(chunk_size, MOST_MARGIN / CHUNKS_IN_MARGIN) * CHUNKS_IN_MARGIN;
  if (space->error || margin <= space->margin)
    return;
  space->margin = margin;
  space->margin_time = 0;
  extend(space, space->end);
}

gint64 gst_cuda_matrix_hdf5_allocate(GstCudaMatrixHdf5Space *space, gint64 size, gint64 alignment) {
  gint64 address = gst_cuda_matrix_round_up(space->end, alignment), end = address + size;
  if (!space->error && end + space->margin / 2 > space->declared_end)
    extend(space, end);
  if (!space->error)
    space->end = end;
  return address;
}

void gst_cuda_matrix_hdf5_write(GstCudaMatrixHdf5Space *space, gint64 address, gconstpointer data,
                                gsize size) {
  if (!space->error)
    gst_cuda_matrix_destination_write_at(space->destination, address, data, size, &space->error);
}

gint64 gst_cuda_matrix_hdf5_place(GstCudaMatrixHdf5Space *space, gconstpointer data, gsize size) {
  gint64 address = gst_cuda_matrix_hdf5_allocate(space, (gint64)size, 8);
  gst_cuda_matrix_hdf5_write(space, address, data, size);
  return address;
}

void gst_cuda_matrix_hdf5_set_root(GstCudaMatrixHdf5Space *space, gint64 root) {
  gint64 old = space->root;
  space->root = root;
  if (space->error || !write_superblock(space, &space->error))
    space->root = old;
}

gboolean gst_cuda_matrix_hdf5_trim(GstCudaMatrixHdf5Space *space, GError **error) {
  space->declared_end = space->end;
  return write_superblock(space, error) &&
         gst_cuda_matrix_destination_resize(space->destination, space->end, error);
}

static void pack_object_header(GByteArray *heap, guint index, gint64 size) {
  gst_cuda_matrix_pack(heap, index, 8); /* and a count of 0 references, as libhdf5 leaves it */
  gst_cuda_matrix_pack(heap, size, 8);
}

/* Fills one heap, and returns how many sequences that took. A heap never changes afterwards, since
 * readers keep it in their cache. */
static gsize store_some(GstCudaMatrixHdf5Space *space, const GstCudaMatrixHdf5Sequence *sequences,
                        gsize count, gsize cell_size, GstCudaMatrixHdf5Reference *references) {
  g_autoptr(GByteArray) heap = g_byte_array_sized_new(LEAST_HEAP);
  g_byte_array_append(heap, (const guint8[HEAP_HEADER]){'G', 'C', 'O', 'L', 1}, HEAP_HEADER);
  guint n_objects = 0;
  gsize taken = 0;
  for (; taken < count && heap->len < FULL_HEAP; taken++) {
    gsize length = sequences[taken].length;
    references[taken] = (GstCudaMatrixHdf5Reference){.length = (guint32)length};
    if (length == 0)
      continue;
    references[taken].index = ++n_objects;
    pack_object_header(heap, n_objects, (gint64)(length * cell_size));
    g_byte_array_append(heap, sequences[taken].data, (guint)(length * cell_size));
    gst_cuda_matrix_pad(heap, 8);
  }
  if (n_objects == 0)
    return taken;
  gint64 size = MAX(heap->len + OBJECT_HEADER, LEAST_HEAP);
  pack_object_header(heap, 0, size - heap->len); /* the free space */
  GST_WRITE_UINT64_LE(heap->data + 8, size);
  gint64 address = gst_cuda_matrix_hdf5_allocate(space, size, 8);
  gst_cuda_matrix_hdf5_write(space, address, heap->data, heap->len);
  for (gsize i = 0; i < taken; i++) {
    if (references[i].length)
      memcpy(references[i].heap, &address, sizeof address);
  }
  return taken;
}

void gst_cuda_matrix_hdf5_store(GstCudaMatrixHdf5Space *space,
                                const GstCudaMatrixHdf5Sequence *sequences, gsize count,
                                gsize cell_size, GstCudaMatrixHdf5Reference *references) {
  for (gsize done = 0; done < count;)
    done += store_some(space, sequences + done, count - done, cell_size, references + done);
}

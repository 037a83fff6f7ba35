#include "plugin/results/table.h"

G_STATIC_ASSERT((gint)CM_COLUMN_INT64 == CUDA_MATRIX_INT64 &&
                (gint)CM_COLUMN_UINT64 == CUDA_MATRIX_UINT64 &&
                (gint)CM_COLUMN_FLOAT64 == CUDA_MATRIX_FLOAT64 &&
                (gint)CM_COLUMN_TEXT == CUDA_MATRIX_TEXT &&
                (gint)CM_COLUMN_INT64_ARRAY == CUDA_MATRIX_INT64_ARRAY &&
                (gint)CM_COLUMN_FLOAT64_ARRAY == CUDA_MATRIX_FLOAT64_ARRAY);

/* Enough for the frames of a steady stream, or for two batches of small tables; what a queue has
 * held beyond them is freed. */
enum { MOST_SPARE_BLOCKS = 128, MOST_LARGE_BLOCKS = 4, LARGEST_SMALL = 16 << 10 };

typedef struct {
  GstCudaMatrixTablePool *pool; /* a reference while the block is in use */
  gsize capacity;
  gint64 words[];
} Block;

struct GstCudaMatrixTablePool {
  GMutex lock;
  Block *spare[MOST_SPARE_BLOCKS];
  guint n_spare;
};

GstCudaMatrixTablePool *gst_cuda_matrix_table_pool_new(void) {
  GstCudaMatrixTablePool *pool = g_atomic_rc_box_new0(GstCudaMatrixTablePool);
  g_mutex_init(&pool->lock);
  return pool;
}

static void pool_clear(gpointer data) {
  GstCudaMatrixTablePool *pool = data;
  while (pool->n_spare > 0)
    g_free(pool->spare[--pool->n_spare]);
  g_mutex_clear(&pool->lock);
}

void gst_cuda_matrix_table_pool_unref(GstCudaMatrixTablePool *pool) {
  g_atomic_rc_box_release_full(pool, pool_clear);
}

static Block *take_block(GstCudaMatrixTablePool *pool, gsize size) {
  g_mutex_lock(&pool->lock);
  Block *block = pool->n_spare > 0 ? pool->spare[--pool->n_spare] : NULL;
  g_mutex_unlock(&pool->lock);
  if (!block || block->capacity < size || block->capacity / 2 > size) {
    g_free(block);
    block = g_try_malloc(sizeof(Block) + size);
    if (!block)
      return NULL;
    block->capacity = size;
  }
  block->pool = g_atomic_rc_box_acquire(pool);
  return block;
}

static void give_back(gpointer data) {
  Block *block = data;
  GstCudaMatrixTablePool *pool = block->pool;
  g_mutex_lock(&pool->lock);
  if (pool->n_spare < (block->capacity > LARGEST_SMALL ? MOST_LARGE_BLOCKS : MOST_SPARE_BLOCKS))
    pool->spare[pool->n_spare++] = g_steal_pointer(&block);
  g_mutex_unlock(&pool->lock);
  g_free(block);
  gst_cuda_matrix_table_pool_unref(pool);
}

static gboolean is_array(gint64 type) {
  return type >= CM_COLUMN_INT64_ARRAY;
}

/* Each part of a column begins at a multiple of 8. */
static gint64 reserve(gint64 *size, gint64 bytes) {
  gint64 start = *size;
  *size += GST_ROUND_UP_8(bytes);
  return start;
}

static CudaMatrixEntry lay_out(gint64 *size, gint64 n_rows, CmColumnType type,
                               const CmColumnExtent *extent) {
  CudaMatrixEntry entry = {.type = type, .count = is_array(type) ? extent->n_values : n_rows};
  entry.validity = reserve(size, (n_rows + 7) / 8);
  entry.values = reserve(size, entry.count * (type == CM_COLUMN_TEXT ? 4 : 8));
  if (is_array(type))
    entry.offsets = reserve(size, (n_rows + 1) * 8);
  if (type == CM_COLUMN_TEXT) {
    entry.count = extent->texts.count;
    entry.offsets = reserve(size, (entry.count + 1) * 8);
    entry.text = reserve(size, entry.count ? extent->texts.offsets[entry.count] : 0);
  }
  return entry;
}

/* No byte of padding keeps what the memory held before. */
static CmColumn prepare(guint8 *start, gint64 n_rows, const CudaMatrixEntry *entry,
                        const CmTexts *texts) {
  CmColumn column = {.validity = start + entry->validity,
                     .values = (CmValue *)(start + entry->values),
                     .offsets = (int64_t *)(start + entry->offsets)};
  memset(column.validity, 0xff, (gsize)(entry->values - entry->validity));
  if (is_array(entry->type))
    column.offsets[n_rows] = entry->count;
  if (entry->type != CM_COLUMN_TEXT)
    return column;
  if (n_rows % 2)
    column.indices[n_rows] = 0;
  column.offsets[0] = 0;
  if (texts->count > 0) {
    gsize size = (gsize)texts->offsets[texts->count];
    memcpy(column.offsets, texts->offsets, (gsize)(texts->count + 1) * sizeof(int64_t));
    memcpy(start + entry->text, texts->bytes, size);
    memset(start + entry->text + size, 0, GST_ROUND_UP_8(size) - size);
  }
  return column;
}

GstBuffer *gst_cuda_matrix_table_new(GstCudaMatrixTablePool *pool,
                                     const GstCudaMatrixTableShape *shape, CmColumn *columns,
                                     GError **error) {
  CudaMatrixEntry entries[GST_CUDA_MATRIX_MAX_COLUMNS];
  CudaMatrixHeader header = {shape->n_rows, shape->n_columns};
  gint64 size = (gint64)(sizeof header + shape->n_columns * sizeof *entries);
  for (guint i = 0; i < shape->n_columns; i++)
    entries[i] = lay_out(&size, shape->n_rows, shape->types[i], &shape->extents[i]);
  Block *block = take_block(pool, (gsize)size);
  if (!block) {
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
                "Out of memory for a table of %" G_GINT64_FORMAT " records, which needs "
                "%" G_GINT64_FORMAT " bytes",
                shape->n_rows, size);
    return NULL;
  }
  guint8 *start = (guint8 *)block->words;
  memcpy(start, &header, sizeof header);
  memcpy(start + sizeof header, entries, shape->n_columns * sizeof *entries);
  for (guint i = 0; i < shape->n_columns; i++)
    columns[i] = prepare(start, shape->n_rows, &entries[i], &shape->extents[i].texts);
  return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, start, (gsize)size, 0, (gsize)size,
                                     block, give_back);
}

/* Our own blocks stay where they are after they are unmapped. GStreamer 1.28 clears the map that it
 * is given then, so it gets a copy. */
static CudaMatrixTable view_of(GstBuffer *buffer) {
  CudaMatrixTable table = {0};
  gst_buffer_map(buffer, &table.map, GST_MAP_READ);
  const CudaMatrixHeader *header = (CudaMatrixHeader *)table.map.data;
  table.n_rows = header->n_rows;
  table.n_columns = (guint)header->n_columns;
  GstMapInfo copy = table.map;
  gst_buffer_unmap(buffer, &copy);
  return table;
}

/* `n_values` counts those of the rows before. */
static void copy_rows(const CmColumn *to, gint64 first_row, gint64 n_values,
                      const CudaMatrixColumn *from) {
  for (gint64 row = 0; row < from->n_rows; row++) {
    if (!cuda_matrix_column_has(from, row))
      cm_column_mark_absent(to, first_row + row);
    if (is_array(from->type))
      to->offsets[first_row + row] = n_values + from->offsets[row];
  }
  if (from->type == CUDA_MATRIX_TEXT)
    memcpy(to->indices + first_row, from->values, (gsize)from->n_rows * sizeof(int32_t));
  else
    memcpy(to->values + n_values, from->values, (gsize)from->count * sizeof(CmValue));
}

GstBuffer *gst_cuda_matrix_table_concatenate(GstCudaMatrixTablePool *pool, GstBuffer *const *tables,
                                             guint count, GError **error) {
  CmColumnType types[GST_CUDA_MATRIX_MAX_COLUMNS];
  CmColumnExtent extents[GST_CUDA_MATRIX_MAX_COLUMNS] = {0};
  GstCudaMatrixTableShape shape = {.types = types, .extents = extents};
  for (guint t = 0; t < count; t++) {
    CudaMatrixTable part = view_of(tables[t]);
    shape.n_rows += part.n_rows;
    shape.n_columns = part.n_columns;
    for (guint i = 0; i < part.n_columns; i++) {
      CudaMatrixColumn column = cuda_matrix_table_nth_column(&part, i);
      types[i] = (CmColumnType)column.type;
      extents[i].n_values += column.count;
      extents[i].texts = (CmTexts){column.text, column.offsets, column.count};
    }
  }
  CmColumn columns[GST_CUDA_MATRIX_MAX_COLUMNS];
  GstBuffer *whole = gst_cuda_matrix_table_new(pool, &shape, columns, error);
  gint64 n_rows = 0, n_values[GST_CUDA_MATRIX_MAX_COLUMNS] = {0};
  for (guint t = 0; whole && t < count; t++) {
    CudaMatrixTable part = view_of(tables[t]);
    for (guint i = 0; i < shape.n_columns; i++) {
      CudaMatrixColumn column = cuda_matrix_table_nth_column(&part, i);
      copy_rows(&columns[i], n_rows, n_values[i], &column);
      n_values[i] += column.count;
    }
    n_rows += part.n_rows;
  }
  return whole;
}

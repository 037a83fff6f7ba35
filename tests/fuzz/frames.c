/* One file format, named by FORMAT. A frame must be the same however the reader came to it. */
#include <string.h>
#include <unistd.h>

#include "plugin/files/reader.h"
#include "tests/fuzz/fuzz.h"

extern const GstCudaMatrixFileFormat FORMAT;

enum { MAX_FRAMES = 8, LARGEST_FRAME = 1 << 16, HEAD = 4096, PIPE_CAPACITY = 4096 };

static GBytes *read_frame(GstCudaMatrixReader *reader, gint64 index, size_t file_size) {
  GstCudaMatrixShape shape;
  GError *error = NULL;
  GstFlowReturn flow = gst_cuda_matrix_reader_find(reader, index, &shape, &error);
  fuzz_check_error(flow == GST_FLOW_ERROR, &error);
  if (flow != GST_FLOW_OK)
    return NULL;
  gsize size = gst_cuda_matrix_shape_bytes(&shape);
  g_assert(size > 0 && size <= file_size * GREATEST_RATIO);
  if (size > LARGEST_FRAME)
    return NULL;
  g_autofree gpointer cells = g_malloc(size);
  gboolean ok = gst_cuda_matrix_reader_read(reader, cells, &error);
  fuzz_check_error(!ok, &error);
  return ok ? g_bytes_new_take(g_steal_pointer(&cells), size) : NULL;
}

static void compare_with_pipe(const uint8_t *data, size_t size,
                              const GstCudaMatrixReadOptions *options, const GPtrArray *frames) {
  gint ends[2];
  gboolean filled = pipe(ends) == 0 && write(ends[1], data, size) == (gssize)size;
  g_assert(filled);
  g_autofree gchar *path = g_strdup_printf("/proc/self/fd/%d", ends[0]);
  g_autoptr(GstCudaMatrixReader) reader = gst_cuda_matrix_reader_new(path, options, -1, NULL);
  close(ends[0]);
  close(ends[1]);
  for (guint i = 0; i < MAX_FRAMES; i++) {
    g_autoptr(GBytes) frame = read_frame(reader, i, size);
    if (!frame)
      break;
    g_assert(i < frames->len && g_bytes_equal(frame, frames->pdata[i]));
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!FORMAT.recognises(data, MIN(size, HEAD)))
    return 0;
  GstCudaMatrixReadOptions options = {.frame_axis = FORMAT.has_axes ? data[size - 1] % 3 : 0,
                                      .has_channel = size % 4 == 0,
                                      .channel = size % 8 == 0};
  g_autoptr(GstCudaMatrixReader) reader =
      gst_cuda_matrix_reader_new(fuzz_file(data, size), &options, -1, NULL);
  g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  for (GBytes *frame; frames->len < MAX_FRAMES && (frame = read_frame(reader, frames->len, size));)
    g_ptr_array_add(frames, frame);

  for (guint i = frames->len; i-- > 0;) {
    g_autoptr(GBytes) again = read_frame(reader, i, size);
    g_assert(again && g_bytes_equal(again, frames->pdata[i]));
  }
  if (frames->len > 1)
    g_assert(gst_cuda_matrix_reader_count(reader) >= frames->len);
  if (FORMAT.reads_pipes && size <= PIPE_CAPACITY)
    compare_with_pipe(data, size, &options, frames);
  return 0;
}

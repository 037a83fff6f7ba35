/* The decoders. The first byte chooses the encoding and the size of a cell. The rest is decoded,
 * and is also taken as cells that must come back from the encoder.
 *
 * Built WITH_GPU, this is `decode-corpus FILE...`, which holds the GPU to the CPU's verdict and
 * bytes on each file of a corpus. */
#include <stdlib.h>
#include <string.h>

#include "cpu/codec.h"
#include "tests/fuzz/fuzz.h"

#ifdef WITH_GPU
#include "gpu/gpu.h"

static CmLane *lane;

static void copy(void *to, const void *from, gint64 size) {
  CmStatus status;
  CmCopy all = {.to = to, .from = from, .bytes = (gsize)size, .rows = 1};
  if (!cm_gpu_backend.copy(lane, &all, &status) || !cm_gpu_backend.wait(lane, &status))
    g_error("%s", status.text);
}

static void release(gpointer memory) {
  cm_gpu_backend.release(lane->device, CM_MEMORY_DEVICE, memory);
}

static void *on_device(GPtrArray *all, const void *bytes, gint64 size) {
  CmStatus status;
  void *memory = cm_gpu_backend.allocate(lane->device, CM_MEMORY_DEVICE, (gsize)size + 1, &status);
  g_ptr_array_add(all, memory);
  if (bytes)
    copy(memory, bytes, size);
  return memory;
}

/* `cells` is NULL where the CPU has refused the bytes. */
static void compare(const CmCoding *coding, const guint8 *bytes, gsize size, const guint8 *cells) {
  CmDecodeJob job;
  CmStatus status;
  if (!cm_decode_prepare(&job, coding, bytes, size, &status))
    return;
  g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(release);
  g_autofree const guint32 *starts = job.starts;
  gint64 decoded_size = cm_decoded_size(coding);
  guint32 damaged = 0;
  job.from = on_device(all, bytes, job.size);
  job.starts = on_device(all, starts, (job.n_blocks + 1) * (gint64)sizeof *starts);
  job.to = on_device(all, NULL, decoded_size);
  job.planes = on_device(all, NULL, cm_decode_planes_size(&job));
  job.damaged = on_device(all, &damaged, sizeof damaged);
  g_assert_true(cm_gpu_backend.launch(lane, &cm_decode_operation, &job, &status));
  copy(&damaged, job.damaged, sizeof damaged);
  g_assert_cmpuint(damaged, ==, cells == NULL);
  if (!cells)
    return;
  g_autofree guint8 *theirs = g_malloc((gsize)decoded_size);
  copy(theirs, job.to, decoded_size);
  g_assert_true(memcmp(theirs, cells, (gsize)decoded_size) == 0);
}

int main(int argc, char **argv) {
  CmStatus status;
  CmDevice *device = cm_gpu_backend.open(&(CmDeviceRequest){0}, &status);
  lane = device ? cm_gpu_backend.lane_new(device, &status) : NULL;
  if (!lane) {
    g_print("%s\n", status.text);
    return status.code == CM_ERROR_NO_DEVICE ? 77 : 1;
  }
  for (int i = 1; i < argc; i++) {
    g_autofree gchar *data = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(argv[i], &data, &size, NULL));
    LLVMFuzzerTestOneInput((const uint8_t *)data, size);
  }
  g_print("the GPU agrees with the CPU on %d files\n", argc - 1);
  return 0;
}
#else
static void compare(const CmCoding *coding, const guint8 *bytes, gsize size, const guint8 *cells) {}
#endif

/* NULL where the bytes are refused. */
static guint8 *decode(const CmCoding *coding, const guint8 *bytes, gsize size) {
  guint8 *cells = g_malloc((gsize)cm_decoded_size(coding));
  CmStatus status = {0};
  if (!cm_decode_chunk(coding, bytes, size, cells, &status)) {
    g_assert_true(status.code == CM_ERROR_INPUT);
    g_clear_pointer(&cells, g_free);
  }
  compare(coding, bytes, size, cells);
  return cells;
}

static void encode_and_decode(const guint8 *cells, gsize count, gsize cell_size) {
  g_autofree guint8 *chunk = g_malloc(cm_bslz4_bound(count * cell_size));
  gsize size = cm_bslz4_encode(cells, count * cell_size, cell_size, chunk);
  CmCoding coding = {CM_ENCODING_BSLZ4, (int)cell_size, (gint64)count, 1, 0};
  g_autofree guint8 *again = decode(&coding, chunk, size);
  g_assert_true(again && memcmp(cells, again, count * cell_size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size <= 8)
    return 0;
  const guint8 *bytes = data + 1;
  size--;
  CmCoding coding = {.encoding = data[0] / 4 % CM_ENCODINGS, .cell_size = 1 << data[0] % 4};
  encode_and_decode(bytes, size / (gsize)coding.cell_size, (gsize)coding.cell_size);
  if (cm_encoding_is_packed(coding.encoding)) {
    coding = (CmCoding){coding.encoding, 2, 1 + bytes[0], 1 + bytes[1], bytes[2]};
  } else {
    coding.width = MAX(cm_chunk_decoded_size(bytes, (gint64)size) / coding.cell_size, 1);
    coding.height = 1;
  }
  g_free(decode(&coding, bytes, size));
  return 0;
}

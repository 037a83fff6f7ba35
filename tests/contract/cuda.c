/* The suite on a real GPU, and in an application that has a CUDA context of its own. */
#include <dlfcn.h>

#include "gpu/gpu.h"
#include "plugin/device/interop.h"
#include "tests/contract/rig.h"

#define CONTEXT_TYPE "gst.cuda.context"

/* The driver's calls return 0 for success. They are looked up, so that this runs without one. */
#define DRIVER(name, parameters, ...)                                                              \
  g_assert_cmpint(((int(*) parameters)driver_entry(name))(__VA_ARGS__), ==, 0)

static void *driver_entry(const gchar *name) {
  static void *library;
  if (!library)
    library = dlopen("libcuda.so.1", RTLD_NOW);
  g_assert_nonnull(library);
  void *entry = dlsym(library, name);
  g_assert_nonnull(entry);
  return entry;
}

static void *primary_context;

/* A device that is there and fails is an error, never a skip. */
static const gchar *why_no_gpu(void) {
  static CmStatus status;
  if (primary_context || status.code != CM_OK)
    return primary_context ? NULL : status.text;
  CmDevice *device = cm_gpu_backend.open(&(CmDeviceRequest){0}, &status);
  if (!device && status.code != CM_ERROR_NO_DEVICE)
    g_error("%s", status.text);
  if (!device)
    return status.text;
  primary_context = device->context;
  cm_gpu_backend.close(device);
  return NULL;
}

/* Of the whole device, so other processes on it count. */
static gint64 device_bytes(void) {
  size_t available = 0, total = 0;
  void *popped;
  DRIVER("cuCtxPushCurrent_v2", (void *), primary_context);
  DRIVER("cuMemGetInfo_v2", (size_t *, size_t *), &available, &total);
  DRIVER("cuCtxPopCurrent_v2", (void **), &popped);
  return (gint64)(total - available);
}

static void expect_current(void *context) {
  void *current = NULL;
  DRIVER("cuCtxGetCurrent", (void **), &current);
  g_assert_true(current == context);
}

static void offer_context(Rig *rig, GstObject *wrapped) {
  g_autoptr(GstContext) parcel = gst_context_new(CONTEXT_TYPE, TRUE);
  gst_structure_set(gst_context_writable_structure(parcel), CONTEXT_TYPE, G_OBJECT_TYPE(wrapped),
                    wrapped, "cuda-device-id", G_TYPE_UINT, 0, NULL);
  gst_element_set_context(rig->witness->pipeline, parcel);
}

static void expect_working_in(Rig *rig, GstObject *wrapped) {
  g_autoptr(GstQuery) query = gst_query_new_context(CONTEXT_TYPE);
  GstContext *parcel = NULL;
  g_assert_true(gst_pad_peer_query(rig->source, query));
  gst_query_parse_context(query, &parcel);
  const GValue *used = gst_structure_get_value(gst_context_get_structure(parcel), CONTEXT_TYPE);
  g_assert_true(g_value_get_object(used) == wrapped);
}

/* The application's thread starts, feeds and stops it; at depth 1 it does all the work too. */
static void run_once(const Trial *trial, void *context, GstObject *wrapped) {
  g_autoptr(Rig) rig = rig_new(trial, WAY_POOL);
  if (wrapped)
    offer_context(rig, wrapped);
  rig_begin(rig);
  rig_push(rig, 2);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, 2);
  expect_current(context);
  if (wrapped)
    expect_working_in(rig, wrapped);
}

static void start_on_a_wrong_device(const Trial *trial) {
  g_autoptr(Rig) rig = rig_new(trial, WAY_STAGED);
  g_object_set(witness_element(rig->witness, "stage0"), "cuda-device-id", 999, NULL);
  g_assert_cmpint(gst_element_set_state(rig->witness->pipeline, GST_STATE_PLAYING), ==,
                  GST_STATE_CHANGE_FAILURE);
  g_assert_cmpuint(witness_expect_error(rig->witness, "device 999"), ==, 1);
}

/* Every other start is offered the context, where GStreamer's CUDA library is installed. */
static void start_and_stop_100_times(const Trial *trial, void *context) {
  enum { KINDS = 4, WARM = 4 * KINDS };
  const gchar *const names[KINDS] = {"cudareduce", "cudatranspose", "cudablockdist-previous",
                                     "cudamap"};
  g_autoptr(GstObject) wrapped = gst_cuda_matrix_interop_wrap(&(CmDevice){.context = context});
  gint64 warm_bytes = 0;
  for (guint round = 0; round < 100; round++) {
    Trial varied = {trial->backend, subject_named(names[round / 4 % KINDS]),
                    .depth = 1 + round / 2 % 2};
    if (round == 50)
      start_on_a_wrong_device(&varied);
    run_once(&varied, context, round % 2 ? wrapped : NULL);
    expect_current(context);
    warm_bytes = round == WARM ? device_bytes() : warm_bytes;
  }
  g_assert_cmpint(device_bytes() - warm_bytes, <=, 2 << 20);
}

static void context_of_the_application(const Trial *trial) {
  enum { PATTERN = 0x5a };
  guint8 bytes[4096];
  void *context = NULL;
  guint64 buffer = 0;
  DRIVER("cuCtxCreate_v2", (void **, unsigned, int), &context, 0, 0);
  DRIVER("cuMemAlloc_v2", (guint64 *, size_t), &buffer, sizeof bytes);
  DRIVER("cuMemsetD8_v2", (guint64, guint8, size_t), buffer, PATTERN, sizeof bytes);
  start_and_stop_100_times(trial, context);
  DRIVER("cuMemcpyDtoH_v2", (void *, guint64, size_t), bytes, buffer, sizeof bytes);
  for (gsize i = 0; i < sizeof bytes; i++)
    g_assert_cmpuint(bytes[i], ==, PATTERN);
  DRIVER("cuMemFree_v2", (guint64), buffer);
  DRIVER("cuCtxDestroy_v2", (void *), context);
}

static void expect_no_context_left(void) {
  expect_current(NULL);
}

int main(int argc, char **argv) {
  static const Backend cuda = {"cuda",
                               "cuda",
                               .discrete = TRUE,
                               .thrift = 10,
                               .absent = why_no_gpu,
                               .check_clean = expect_no_context_left,
                               .device_bytes = device_bytes};
  static const Scenario embedded[] = {
      {"context-of-the-application", context_of_the_application, ONCE}, {0}};
  suite_init(&argc, &argv);
  suite_add_contract(&cuda);
  suite_add(&cuda, embedded);
  suite_add(&cuda, soak_scenarios);
  return suite_run();
}

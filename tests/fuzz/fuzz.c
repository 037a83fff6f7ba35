#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init(NULL, NULL); /* masks are buffers */
  g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
  return 0;
}

const gchar *fuzz_file(const uint8_t *data, size_t size) {
  static gint fd = -1;
  static gchar path[32];
  if (fd < 0) {
    fd = memfd_create("fuzz", 0);
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  }
  gboolean written = ftruncate(fd, 0) == 0 && pwrite(fd, data, size, 0) == (gssize)size;
  g_assert(written);
  return path;
}

void fuzz_check_error(gboolean failed, GError **error) {
  g_assert(!failed == !*error);
  g_assert(!*error || (*error)->message[0]);
  g_clear_error(error);
}

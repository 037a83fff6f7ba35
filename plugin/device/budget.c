#include "plugin/device/budget.h"

#include <unistd.h>

#include "plugin/common/error.h"

#define VARIABLE "CUDAMATRIX_PINNED_MIB"

static gsize claimed;
G_LOCK_DEFINE_STATIC(claimed);

static gsize allowance(void) {
  const gchar *text = g_getenv(VARIABLE);
  guint64 mebibytes;
  if (text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXSIZE >> 21, &mebibytes, NULL))
    return mebibytes << 20;
  if (text)
    GST_WARNING("ignoring " VARIABLE "=%s, which is not a whole number", text);
  return (gsize)sysconf(_SC_PHYS_PAGES) / 8 * (gsize)sysconf(_SC_PAGESIZE);
}

gboolean gst_cuda_matrix_budget_claim(gsize size) {
  gsize limit = allowance();
  G_LOCK(claimed);
  gboolean fits = size <= limit && claimed <= limit - size;
  if (fits)
    claimed += size;
  G_UNLOCK(claimed);
  return fits;
}

void gst_cuda_matrix_budget_refund(gsize size) {
  G_LOCK(claimed);
  claimed -= size;
  G_UNLOCK(claimed);
}

#include "plugin/common/headroom.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"

/* The places of some counts of pages in /proc/self/statm. */
enum { MAPPED, RESIDENT, DATA = 5 };

static guint64 bytes_in_use(gint kind) {
  g_autofree gchar *text = NULL;
  guint64 pages = 0;
  g_file_get_contents("/proc/self/statm", &text, NULL, NULL);
  for (gchar *at = text; at && kind >= 0; kind--)
    pages = g_ascii_strtoull(at, &at, 10);
  return pages * (guint64)sysconf(_SC_PAGESIZE);
}

static guint64 left_of(guint64 limit, gint kind) {
  guint64 used = bytes_in_use(kind);
  return limit > used ? limit - used : 0;
}

static guint64 resource_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : G_MAXUINT64;
}

/* The least of the process's own group and those above it, in cgroup v2. */
static guint64 group_limit(void) {
  g_autofree gchar *groups = NULL;
  g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL);
  gchar *own = groups ? strstr(groups, "0::/") : NULL;
  guint64 least = G_MAXUINT64;
  if (!own)
    return least;
  own += strlen("0::");
  for (gchar *end = strchrnul(own, '\n'); end; end = strrchr(own, '/')) {
    *end = '\0';
    g_autofree gchar *name = g_strconcat(CGROUPS, own, "/memory.max", NULL), *text = NULL;
    guint64 limit =
        g_file_get_contents(name, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 10) : 0;
    least = limit > 0 ? MIN(least, limit) : least;
  }
  return least;
}

guint64 gst_cuda_matrix_memory_headroom(void) {
  guint64 installed = (guint64)sysconf(_SC_PHYS_PAGES) * (guint64)sysconf(_SC_PAGESIZE);
  guint64 group = group_limit();
  guint64 resident = left_of(MIN(installed, group), RESIDENT);
  guint64 mapped = left_of(resource_limit(RLIMIT_AS), MAPPED);
  guint64 data = left_of(resource_limit(RLIMIT_DATA), DATA);
  return MIN(resident, MIN(mapped, data));
}

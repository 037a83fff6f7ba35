/* The properties of dectrissrc. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  gchar *uri;
  guint channel, series, backlog;
  gdouble warn_after, timeout;
} Stream2Settings;

#define GST_CUDA_MATRIX_STREAM2_DEFAULTS                                                           \
  ((Stream2Settings){.series = 1, .backlog = 32, .warn_after = 5})

/* The one property that is no setting. */
enum { STREAM2_PROP_STATS = 1 };

void gst_cuda_matrix_stream2_settings_install(GObjectClass *object_class);

/* The member that holds a property. */
gpointer gst_cuda_matrix_stream2_setting(Stream2Settings *settings, guint id);

G_END_DECLS

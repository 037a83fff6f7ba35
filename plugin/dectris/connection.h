/* A ZeroMQ PULL socket that tells what becomes of its connection. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct Stream2Connection Stream2Connection;

typedef enum {
  STREAM2_RECEIVED,
  STREAM2_SILENT, /* until the deadline */
  STREAM2_LOST,   /* the connection, which is being made again */
  STREAM2_CANCELLED,
  STREAM2_FAILED,
} Stream2Outcome;

/* Looks the host up, and starts to connect. Once `backlog` messages wait, the sender is held up. */
Stream2Connection *gst_cuda_matrix_stream2_connect(const gchar *uri, gint backlog, GError **error);
void gst_cuda_matrix_stream2_disconnect(Stream2Connection *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream2Connection, gst_cuda_matrix_stream2_disconnect)

/* Waits until `cancel_fd` is readable, or the deadline in g_get_monotonic_time()'s terms. What came
 * before a loss or a failure is delivered first. The message may outlast the connection. */
Stream2Outcome gst_cuda_matrix_stream2_receive(Stream2Connection *self, gint cancel_fd,
                                               gint64 deadline, GBytes **message, GError **error);

/* Whether a ZeroMQ sender was there at the last wait. */
gboolean gst_cuda_matrix_stream2_is_connected(const Stream2Connection *self);

G_END_DECLS

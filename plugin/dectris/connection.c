#include "plugin/dectris/connection.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <zmq.h>

#include "plugin/common/error.h"
#include "plugin/dectris/message.h"

#define MONITOR "inproc://monitor"
#define EVENTS (ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED)

/* ZeroMQ announces a new attempt as soon as a connection breaks. Where it has itself hung up on a
 * peer, it makes none, and nothing else tells the two apart. */
#define RETRY_IS_DUE G_USEC_PER_SEC

struct Stream2Connection {
  gchar *uri;
  void *context, *socket, *monitor;
  gboolean is_connected, was_lost;
  gint64 retry_deadline; /* G_MAXINT64 where none is due */
};

/* The address in numbers, as ZeroMQ would look a name up for ever, and tell nobody. Detectors
 * listen on IPv4, so that is preferred. */
static gchar *resolve(const gchar *uri, GError **error) {
  g_autoptr(GUri) parts = g_uri_parse(uri, G_URI_FLAGS_NONE, NULL);
  if (!parts || !g_str_equal(g_uri_get_scheme(parts), "tcp") || g_uri_get_port(parts) <= 0 ||
      !*g_uri_get_host(parts) || strlen(g_uri_get_path(parts)) > 1 || g_uri_get_userinfo(parts) ||
      g_uri_get_query(parts) || g_uri_get_fragment(parts)) {
    (void)GST_CUDA_MATRIX_REFUSE(
        error, "The uri \"%s\" is not tcp://HOST:PORT; a detector's port is 31001", uri);
    return NULL;
  }
  struct addrinfo *found = NULL;
  gchar host[NI_MAXHOST];
  gint status = getaddrinfo(g_uri_get_host(parts), NULL,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
  if (status == 0) {
    const struct addrinfo *best = found;
    while (best->ai_family != AF_INET && best->ai_next)
      best = best->ai_next;
    status =
        getnameinfo(best->ai_addr, best->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
  }
  if (status != 0) {
    (void)GST_CUDA_MATRIX_FAIL(error, RESOURCE, NOT_FOUND, "Cannot find the host of %s: %s", uri,
                               gai_strerror(status));
    return NULL;
  }
  return g_strdup_printf(strchr(host, ':') ? "tcp://[%s]:%d" : "tcp://%s:%d", host,
                         g_uri_get_port(parts));
}

static gboolean set_option(void *socket, gint option, gint value) {
  return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static void *open_socket(void *context, gint type, gint backlog) {
  void *socket = zmq_socket(context, type);
  if (socket) {
    set_option(socket, ZMQ_LINGER, 0);
    set_option(socket, ZMQ_RCVHWM, backlog);
  }
  return socket;
}

/* TCP's probes find a detector that has lost its power. ZeroMQ's heartbeats would also hang up on a
 * sound one, whenever the backlog is full. */
static gboolean configure(void *socket, gboolean is_ipv6) {
  gint64 most = GST_CUDA_MATRIX_STREAM2_MAX_BYTES;
  return zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &most, sizeof most) == 0 &&
         set_option(socket, ZMQ_IPV6, is_ipv6) && set_option(socket, ZMQ_RECONNECT_IVL_MAX, 1000) &&
         set_option(socket, ZMQ_TCP_KEEPALIVE, 1) &&
         set_option(socket, ZMQ_TCP_KEEPALIVE_IDLE, 10) &&
         set_option(socket, ZMQ_TCP_KEEPALIVE_INTVL, 5) &&
         set_option(socket, ZMQ_TCP_KEEPALIVE_CNT, 4);
}

static Stream2Outcome fail(const Stream2Connection *self, GError **error) {
  (void)GST_CUDA_MATRIX_FAIL(error, RESOURCE, READ, "Cannot receive from %s: %s", self->uri,
                             zmq_strerror(zmq_errno()));
  return STREAM2_FAILED;
}

Stream2Connection *gst_cuda_matrix_stream2_connect(const gchar *uri, gint backlog, GError **error) {
  g_autofree gchar *address = resolve(uri, error);
  if (!address)
    return NULL;
  g_autoptr(Stream2Connection) self = g_new0(Stream2Connection, 1);
  self->uri = g_strdup(uri);
  self->retry_deadline = G_MAXINT64;
  self->context = zmq_ctx_new();
  self->socket = open_socket(self->context, ZMQ_PULL, backlog);
  self->monitor = open_socket(self->context, ZMQ_PAIR, 0); /* a full one would block ZeroMQ */
  GST_DEBUG("connecting to %s, with a backlog of %d messages", address, backlog);
  if (self->socket && self->monitor && configure(self->socket, strchr(address, '[') != NULL) &&
      zmq_socket_monitor(self->socket, MONITOR, EVENTS) == 0 &&
      zmq_connect(self->monitor, MONITOR) == 0 && zmq_connect(self->socket, address) == 0)
    return g_steal_pointer(&self);
  fail(self, error);
  return NULL;
}

void gst_cuda_matrix_stream2_disconnect(Stream2Connection *self) {
  if (self->socket) {
    zmq_socket_monitor(self->socket, NULL, 0);
    zmq_close(self->socket);
  }
  if (self->monitor)
    zmq_close(self->monitor);
  while (self->context && zmq_ctx_term(self->context) != 0 && zmq_errno() == EINTR)
    continue;
  g_free(self->uri);
  g_free(self);
}

/* An event's first part begins with its number, and its second is the address. */
static void read_events(Stream2Connection *self) {
  guint16 event;
  while (zmq_recv(self->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
    zmq_recv(self->monitor, NULL, 0, ZMQ_DONTWAIT);
    GST_DEBUG("%s: ZeroMQ's event 0x%x", self->uri, event);
    if (event == ZMQ_EVENT_DISCONNECTED) {
      self->retry_deadline = g_get_monotonic_time() + RETRY_IS_DUE;
    } else {
      self->was_lost |= self->is_connected && event == ZMQ_EVENT_CONNECT_RETRIED;
      self->is_connected = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
      self->retry_deadline = G_MAXINT64;
    }
  }
}

static void free_message(gpointer message) {
  zmq_msg_close(message);
  g_free(message);
}

/* NULL where none is there. */
static GBytes *take_message(Stream2Connection *self) {
  zmq_msg_t *message = g_new(zmq_msg_t, 1);
  zmq_msg_init(message);
  if (zmq_msg_recv(message, self->socket, ZMQ_DONTWAIT) >= 0)
    return g_bytes_new_with_free_func(zmq_msg_data(message), zmq_msg_size(message), free_message,
                                      message);
  free_message(message);
  return NULL;
}

static Stream2Outcome fail_as_refused(const Stream2Connection *self, GError **error) {
  (void)GST_CUDA_MATRIX_FAIL(error, RESOURCE, READ, "%s %s", self->uri,
                             self->is_connected
                                 ? "sent a message of more than 1 GiB, or broke ZeroMQ's protocol"
                                 : "is not a detector's stream: it is no PUSH socket of ZeroMQ");
  return STREAM2_FAILED;
}

Stream2Outcome gst_cuda_matrix_stream2_receive(Stream2Connection *self, gint cancel_fd,
                                               gint64 deadline, GBytes **message, GError **error) {
  zmq_pollitem_t items[] = {{.fd = cancel_fd, .events = ZMQ_POLLIN},
                            {.socket = self->socket, .events = ZMQ_POLLIN},
                            {.socket = self->monitor, .events = ZMQ_POLLIN}};
  for (gint64 wait = 0;;) {
    if (zmq_poll(items, G_N_ELEMENTS(items), (long)wait) < 0 && zmq_errno() != EINTR)
      return fail(self, error);
    if (items[0].revents)
      return STREAM2_CANCELLED;
    if (items[2].revents)
      read_events(self);
    *message = take_message(self);
    if (*message)
      return STREAM2_RECEIVED;
    if (self->was_lost) {
      self->was_lost = FALSE;
      return STREAM2_LOST;
    }
    gint64 now = g_get_monotonic_time();
    if (now >= self->retry_deadline)
      return fail_as_refused(self, error);
    if (now >= deadline)
      return STREAM2_SILENT;
    wait = MIN((MIN(deadline, self->retry_deadline) - now) / 1000 + 1, G_MAXINT);
  }
}

gboolean gst_cuda_matrix_stream2_is_connected(const Stream2Connection *self) {
  return self->is_connected;
}

#include "plugin/binding/tasks.h"

G_DECLARE_FINAL_TYPE(GstCudaMatrixTasks, gst_cuda_matrix_tasks, GST, CUDA_MATRIX_TASKS, GstTaskPool)

struct _GstCudaMatrixTasks {
  GstTaskPool parent;
};

G_DEFINE_TYPE(GstCudaMatrixTasks, gst_cuda_matrix_tasks, GST_TYPE_TASK_POOL)

typedef struct {
  GstTaskPoolFunction function;
  gpointer data;
} Work;

static GstTaskPool *threads;

static gpointer run(gpointer data) {
  g_autofree Work *work = data;
  work->function(work->data);
  return NULL;
}

/* A task waits for its function by itself, so the thread needs no handle. */
static gpointer push(GstTaskPool *pool, GstTaskPoolFunction function, gpointer data,
                     GError **error) {
  Work *work = g_memdup2(&(Work){function, data}, sizeof *work);
  GThread *thread = g_thread_try_new(NULL, run, work, error);
  if (thread)
    g_thread_unref(thread);
  else
    g_free(work);
  return NULL;
}

static void gst_cuda_matrix_tasks_class_init(GstCudaMatrixTasksClass *klass) {
  GST_TASK_POOL_CLASS(klass)->push = push;
}

static void gst_cuda_matrix_tasks_init(GstCudaMatrixTasks *self) {}

void gst_cuda_matrix_tasks_prepare(void) {
  g_thread_pool_set_max_unused_threads(0); /* a fork would lose them */
  threads = gst_object_ref_sink(g_object_new(gst_cuda_matrix_tasks_get_type(), NULL));
  GST_OBJECT_FLAG_SET(threads, GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

void gst_cuda_matrix_tasks_provide(GstMessage *status) {
  GstStreamStatusType type;
  gst_message_parse_stream_status(status, &type, NULL);
  const GValue *object = gst_message_get_stream_status_object(status);
  if (type == GST_STREAM_STATUS_TYPE_CREATE && object && G_VALUE_HOLDS(object, GST_TYPE_TASK))
    gst_task_set_pool(g_value_get_object(object), threads);
}

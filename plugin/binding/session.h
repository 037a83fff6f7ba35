/* A pipeline that Python runs. One thread at a time pushes, drains, flushes and ends; the rest is
 * for any thread, also once the session is closed. Strings that are returned are the caller's. */
#pragma once

#include "plugin/binding/collector.h"
#include "plugin/binding/export.h"
#include "plugin/binding/feed.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixSession GstCudaMatrixSession;

/* The functions that return a gint return these. */
enum {
  GST_CUDA_MATRIX_SESSION_HAS_MESSAGES = 1,
  GST_CUDA_MATRIX_SESSION_ENDED = 2,
};

/* Comes first, and returns the binding's version. */
GST_CUDA_MATRIX_EXPORT gint gst_cuda_matrix_session_prepare(void);

/* See description.h. With an empty source the frames are pushed. */
GST_CUDA_MATRIX_EXPORT GstCudaMatrixSession *
gst_cuda_matrix_session_new(const gchar *source, const gchar *elements,
                            const gchar *const *settings, GError **error);
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_session_free(GstCudaMatrixSession *self);

/* See setting.h. */
GST_CUDA_MATRIX_EXPORT gboolean gst_cuda_matrix_session_set(GstCudaMatrixSession *self,
                                                            const gchar *element,
                                                            const gchar *property,
                                                            const gchar *text, GError **error);
GST_CUDA_MATRIX_EXPORT gchar *gst_cuda_matrix_session_get(GstCudaMatrixSession *self,
                                                          const gchar *element,
                                                          const gchar *property, GError **error);

/* Those of the user's elements, with a space after each. */
GST_CUDA_MATRIX_EXPORT gchar *gst_cuda_matrix_session_factories(GstCudaMatrixSession *self);

/* Before the start: has a source begin at a frame, whose running time is then its timestamp. */
GST_CUDA_MATRIX_EXPORT gboolean gst_cuda_matrix_session_seek(GstCudaMatrixSession *self,
                                                             const gchar *source, gint64 frame,
                                                             GError **error);

/* See entry.h. */
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_session_set_range(GstCudaMatrixSession *self,
                                                              gint64 first, gint64 count);
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_session_permit(GstCudaMatrixSession *self,
                                                           gint64 count);
GST_CUDA_MATRIX_EXPORT gint64 gst_cuda_matrix_session_passed(GstCudaMatrixSession *self);
GST_CUDA_MATRIX_EXPORT gint64 gst_cuda_matrix_session_total(GstCudaMatrixSession *self);

/* See collector.h. */
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_session_want(GstCudaMatrixSession *self,
                                                         const GstCudaMatrixWanted *wanted);
GST_CUDA_MATRIX_EXPORT gint gst_cuda_matrix_session_wait(GstCudaMatrixSession *self,
                                                         gint64 microseconds, gboolean for_batch);
GST_CUDA_MATRIX_EXPORT GstCudaMatrixBatch *gst_cuda_matrix_session_take(GstCudaMatrixSession *self);
GST_CUDA_MATRIX_EXPORT GstSample *gst_cuda_matrix_session_newest(GstCudaMatrixSession *self,
                                                                 gint64 *index);

/* Elements that have chosen no GPU get this one, unless it is -1. Where frames come `one_by_one`,
 * each awaited, they do all in the caller's thread. */
GST_CUDA_MATRIX_EXPORT gint gst_cuda_matrix_session_start(GstCudaMatrixSession *self, gint64 gpu,
                                                          gboolean one_by_one);

/* See feed.h. `frames` may be NULL. A flush also forgets the error and the batches. */
GST_CUDA_MATRIX_EXPORT gint gst_cuda_matrix_session_push(GstCudaMatrixSession *self,
                                                         GstCudaMatrixFrames *frames,
                                                         gboolean drain);
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_session_flush(GstCudaMatrixSession *self);

/* Ends the stream, so that what is owed comes out and files are whole. Any thread, for a source. */
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_session_end(GstCudaMatrixSession *self);

/* Stops the elements at once. */
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_session_close(GstCudaMatrixSession *self);

/* The oldest of the warnings and the first error: W or E, the element's name, a newline and the
 * text. NULL where there is none. */
GST_CUDA_MATRIX_EXPORT gchar *gst_cuda_matrix_session_take_message(GstCudaMatrixSession *self);

G_END_DECLS

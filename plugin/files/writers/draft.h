/* A new regular file that takes its name only when it is worth having, and a lock on that name. */
#pragma once

#include "plugin/files/watch.h"

G_BEGIN_DECLS

typedef struct {
  gchar *path;   /* with symbolic links resolved */
  gint fd;       /* what is written; -1 until gst_cuda_matrix_draft_create() */
  gint old_fd;   /* the file that has the name until the draft is published, locked; or -1 */
  gchar *hidden; /* the draft's name meanwhile, where it cannot do without one */
  GstCudaMatrixWatch *watch;
  gboolean published;
} GstCudaMatrixDraft;

/* Each of these returns 0 or an errno, or one of these two. */
enum { GST_CUDA_MATRIX_DRAFT_BUSY = -1, GST_CUDA_MATRIX_DRAFT_IS_INPUT = -2 };

/* Locks the file at `path`, if there is one. With `append`, that file is the draft. Clear the draft
 * also after a failure. */
gint gst_cuda_matrix_draft_init(GstCudaMatrixDraft *draft, const gchar *path, gboolean append);

/* Whether the folder takes a new file. */
gint gst_cuda_matrix_draft_probe(GstCudaMatrixDraft *draft);

/* Both do nothing where that is done. */
gint gst_cuda_matrix_draft_create(GstCudaMatrixDraft *draft);
gint gst_cuda_matrix_draft_publish(GstCudaMatrixDraft *draft);

void gst_cuda_matrix_draft_clear(GstCudaMatrixDraft *draft);

G_END_DECLS

/* A query that tells an element which of ours follow it, through queues, tees and converters. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_FOLLOWER_DEVICE = 1 << 0, /* reads frames on a device: leave them there */
  GST_CUDA_MATRIX_FOLLOWER_GATE = 1 << 1,   /* drops frames unseen: download none ahead */
} GstCudaMatrixFollowers;

/* Asks every branch downstream of a source pad. */
GstCudaMatrixFollowers gst_cuda_matrix_followers_query(GstPad *source);

/* Adds to the answer and returns TRUE; FALSE for any other query. The element then forwards it if
 * it forwards the frames' memory, and answers FALSE: a tee stops at the first branch that says
 * TRUE.
 */
gboolean gst_cuda_matrix_followers_answer(GstQuery *query, GstCudaMatrixFollowers follower);

G_END_DECLS

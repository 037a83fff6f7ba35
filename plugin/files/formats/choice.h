/* Which array of a file that holds several is read: .npz, MATLAB and FITS share one rule. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_CANDIDATES = 1 << 16 };

/* Begins as zeros. */
typedef struct {
  gint64 n_offered;
  gint64 n_best; /* of the highest merit so far */
  gint merit;
  GString *listed;
} GstCudaMatrixChoice;

void gst_cuda_matrix_choice_clear(GstCudaMatrixChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixChoice, gst_cuda_matrix_choice_clear)

/* The option `dataset` without a leading slash, or NULL. */
const gchar *gst_cuda_matrix_choice_wanted(const GstCudaMatrixReader *reader);

/* Offers an array of numbers, and says whether it is the best so far. With `dataset`, that is the
 * one of that name; without, one with two axes longer than 1 beats a vector, which beats a number.
 */
gboolean gst_cuda_matrix_choice_offer(GstCudaMatrixChoice *choice,
                                      const GstCudaMatrixReader *reader, const gchar *name,
                                      gint rank, const gint64 *sizes);

/* Fails, and lists the arrays, unless one alone was best. */
gboolean gst_cuda_matrix_choice_finish(const GstCudaMatrixChoice *choice,
                                       GstCudaMatrixReader *reader, GError **error);

G_END_DECLS

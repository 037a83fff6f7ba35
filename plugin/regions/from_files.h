/* The regions that files hold: lists, masks, labels, ImageJ's selections and weights. */
#pragma once

#include "plugin/regions/draft.h"

G_BEGIN_DECLS

/* Adds those of the draft's spec, which has a path. */
gboolean gst_cuda_matrix_draft_add_file(GstCudaMatrixDraft *draft, GError **error);

/* Adds an array of CmCell, from a file or not. */
gboolean gst_cuda_matrix_draft_add_list(GstCudaMatrixDraft *draft, const GArray *cells,
                                        GError **error);

/* Makes the draft's builder, without the cells of the mask `exclude`, which may be NULL or empty.
 */
gboolean gst_cuda_matrix_draft_begin(GstCudaMatrixDraft *draft, const gchar *exclude,
                                     GError **error);

/* A text that stays the same as long as `exclude`, the specs with a path, and all their files do.
 * NULL where that cannot be told, as of a glob. */
gchar *gst_cuda_matrix_files_fingerprint(const GArray *specs, const gchar *exclude);

G_END_DECLS

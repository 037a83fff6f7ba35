/* What the measuring elements upstream declare, and the check of the names that a user gave. The
 * arrays are the meta's `declarations`, and may be NULL. Applications can write the meta too, so
 * nothing here trusts its types. */
#pragma once

#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

/* NULL on a frame that has passed no measuring element. */
const GValue *gst_cuda_matrix_declarations_of(GstBuffer *frame);

/* Fails, and says what to do, on NULL. */
gboolean gst_cuda_matrix_require_declarations(const GValue *declarations, GError **error);

/* cuda_matrix_table_map(), with an error, for an index of the frame's declarations. */
gboolean gst_cuda_matrix_require_table(CudaMatrixTable *table, GstBuffer *frame, guint index,
                                       GError **error);

/* Makes `kept`, which begins unset, hold the very same declarations. FALSE if it did already. */
gboolean gst_cuda_matrix_declarations_follow(GValue *kept, const GValue *declarations);

guint gst_cuda_matrix_array_size(const GValue *array);

/* An item that is a structure, or the structure of one that is caps. Anything else reads as an
 * empty structure. */
const GstStructure *gst_cuda_matrix_array_structure(const GValue *array, guint index);

/* An item that is a string. Anything else reads as "". */
const gchar *gst_cuda_matrix_array_string(const GValue *array, guint index);

/* Whether it is of the element with this name. NULL and "" stand for every one, here and below. */
gboolean gst_cuda_matrix_declaration_is_of(const GstStructure *declaration, const gchar *element);

/* Whether it lists the region, or takes regions from metas, so that any may still come. */
gboolean gst_cuda_matrix_declaration_may_have_region(const GstStructure *declaration,
                                                     const gchar *region);

/* A field's column in the element's tables, and unless NULL its type; -1 where there is none. */
gint gst_cuda_matrix_declaration_find(const GstStructure *declaration, const gchar *field,
                                      CudaMatrixType *type);

/* Each fails, and lists the names there are, unless the name is declared. */
gboolean gst_cuda_matrix_require_element(const GValue *declarations, const gchar *element,
                                         GError **error);
gboolean gst_cuda_matrix_require_region(const GValue *declarations, const gchar *element,
                                        const gchar *region, GError **error);
gboolean gst_cuda_matrix_require_field(const GValue *declarations, const gchar *element,
                                       const gchar *field, CudaMatrixType *type, GError **error);

/* A type as a declaration's `types` name it, and back. */
const gchar *gst_cuda_matrix_column_type_name(CudaMatrixType type);
CudaMatrixType gst_cuda_matrix_column_type_named(const gchar *name);

G_END_DECLS

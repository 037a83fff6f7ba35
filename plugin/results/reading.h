/* What the elements that read records share. The arrays are those of plugin/results/meta.h, and may
 * be NULL. Applications can write the meta too, so nothing here trusts its types. */
#pragma once

#include "plugin/results/declarations.h"
#include "plugin/results/meta.h"

G_BEGIN_DECLS

/* The numbers of an array field, mapped for reading. */
typedef struct {
  const CmValue *values;
  gsize count;
  CmType type; /* CM_INT64 or CM_FLOAT64 */
  GstBuffer *buffer;
  GstMapInfo map;
} GstCudaMatrixNumbers;

/* FALSE, with nothing to clear, where the value is NULL or no such array. */
gboolean gst_cuda_matrix_numbers_map(GstCudaMatrixNumbers *numbers, const GValue *value);
void gst_cuda_matrix_numbers_clear(GstCudaMatrixNumbers *numbers);

/* A single number, as CM_INT64, CM_UINT64 or CM_FLOAT64; FALSE for any other value. */
gboolean gst_cuda_matrix_value_number(const GValue *value, CmType *type, CmValue *number);

/* A field as a double; NaN where it is absent or no number. */
gdouble gst_cuda_matrix_record_number(const GstStructure *record, const gchar *field);

/* Whether a record or a declaration has this text in a field. NULL and "" match every one. */
gboolean gst_cuda_matrix_record_matches(const GstStructure *record, const gchar *field,
                                        const gchar *text);

/* Whether a record is of this element and of this region, which may be either of a compared two. */
gboolean gst_cuda_matrix_record_is_of(const GstStructure *record, const gchar *element,
                                      const gchar *region);

/* Whether two arrays hold the very same declarations. That means equal ones for as long as a copy
 * of the older array keeps them alive. */
gboolean gst_cuda_matrix_same_declarations(const GValue *a, const GValue *b);

gboolean gst_cuda_matrix_declares(const GstStructure *declaration, const gchar *field);

/* Warns, and lists what there is, unless an element declares the region or a record is of it. It is
 * no error, as a region from a region-of-interest meta may come later. */
void gst_cuda_matrix_warn_of_unknown_region(gpointer reader, GstBuffer *frame, const gchar *region);

/* Fails, and says what to do, on a frame that has passed no measuring element. */
gboolean gst_cuda_matrix_require_meta(GstBuffer *frame, GError **error);

G_END_DECLS
